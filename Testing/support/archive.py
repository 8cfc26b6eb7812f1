"""Sends DICOM files to a new Orthanc by C-STORE, and tells how it filed them.

Orthanc cannot be told which address to listen on. So it runs, with its sender, in a network namespace of their own,
which has the loopback interface and no other.
"""

import fcntl
import http.client
import json
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

ORTHANC = Path(sys.prefix, "orthanc/usr/sbin/Orthanc")
ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]

_HTTP_PORT, _DICOM_PORT = 8042, 4242
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_PATIENCE_S = 60


def why_unavailable():
    if not ORTHANC.is_file():
        return "`make test` unpacks Orthanc, on Debian and Ubuntu only."
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        return "This machine allows no network namespace, without which Orthanc would listen on every interface."
    return ""


def archived(files, folder):
    """Orthanc's own lists of "patients", "studies", "series" and "instances"."""
    run = subprocess.run([*ISOLATED, sys.executable, "-I", __file__, folder, *files], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def _serve_and_send(folder, files):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    folder.mkdir()
    settings = {"HttpPort": _HTTP_PORT, "DicomPort": _DICOM_PORT, "DicomAet": "ARCHIVE", "RemoteAccessAllowed": False}
    settings |= {"StorageDirectory": str(folder), "IndexDirectory": str(folder), "SyncStorageArea": False}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with subprocess.Popen([ORTHANC, folder / "orthanc.json"], stdout=sys.stderr) as server:
        try:
            _wait_for(server)
            send = ["storescu", "--required", "--call", "ARCHIVE", "127.0.0.1", str(_DICOM_PORT), *files]
            subprocess.run(send, check=True, stdout=sys.stderr, timeout=_PATIENCE_S)
            return {level: _get(f"/{level}?expand") for level in ("patients", "studies", "series", "instances")}
        finally:
            server.kill()


def _wait_for(server):
    deadline = time.monotonic() + _PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return _get("/system")
        except ConnectionError:
            time.sleep(0.05)
    raise RuntimeError("Orthanc did not start.")


def _get(path):
    connection = http.client.HTTPConnection("127.0.0.1", _HTTP_PORT, timeout=_PATIENCE_S)
    connection.request("GET", path)
    return json.load(connection.getresponse())


if __name__ == "__main__":
    print(json.dumps(_serve_and_send(Path(sys.argv[1]), sys.argv[2:])))
