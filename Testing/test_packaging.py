import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from scripts.set_address import PICTURES, set_address
from Testing.support.dicom import write_study
from Testing.support.paths import CHECKOUT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.is_file() and path.suffix != ".pyc"}


def test_the_extension_installs_whole_and_runs_on_what_slicer_bundles(tmp_path):
    options = (f"-DSlicer_DIR={CHECKOUT / 'Testing' / 'harness'}", f"-DCMAKE_INSTALL_PREFIX={tmp_path}")
    assert "Registered test: MaterialDecomposition.py" in run(
        "cmake", "-S", CHECKOUT, "-B", tmp_path / "build", *options
    )
    run("cmake", "--install", tmp_path / "build")
    installed = tmp_path / "qt-scripted-modules"
    assert {path.name for path in installed.iterdir()} == {
        "MaterialDecomposition.py",
        "MaterialDecompositionLib",
        "Resources",
    }
    for name in ("MaterialDecompositionLib", "Resources"):
        assert files(installed / name) == files(CHECKOUT / name)

    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "matplotlib", "skimage", "xraydb", "spekpy"]))
from Testing.harness.application import start
from Testing.harness.user import User
sys.path[:] = [path for path in sys.path if path not in ("", {str(CHECKOUT)!r})]
module = start({str(installed)!r})
assert "MaterialDecompositionLib" not in sys.modules
user = User()
user.click("sampleButton")
user.choose("methodBox", "TV-MD")
user.click("decomposeButton")
assert user.result.iodine
user.close()
module.MaterialDecompositionTest().runTest()
print(sys.modules["MaterialDecompositionLib"].__file__)
"""
    assert str(installed) in run(sys.executable, "-c", script, cwd=CHECKOUT)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_command_that_works_outside_the_checkout(tmp_path, source):
    pip = (sys.executable, "-m", "pip")
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, CHECKOUT)
    package = next(tmp_path.glob("*.whl"), f"git+{CHECKOUT.as_uri()}")
    run(*pip, "install", *offline, "--target", tmp_path / "site", package)
    assert {path.name for path in (tmp_path / "site").rglob("*.npz")} == {
        "bone-net.npz",
        "context-net.npz",
        "incept-net.npz",
        "u-net.npz",
    }
    command = tmp_path / "site" / "bin" / "material-decomposition"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run(command, "decompose", write_study(tmp_path / "study"), "--out", "maps", cwd=tmp_path, env=environment)
    assert (tmp_path / "maps" / "iodine.nrrd").exists()


def cmake_settings(folder):
    return dict(re.findall(r'set\((EXTENSION_\w+) "([^"]+)"\)', (folder / "CMakeLists.txt").read_text("utf-8")))


def index_entry(folder):
    return json.loads((folder / "MaterialDecomposition.json").read_bytes())


@pytest.fixture
def a_copy(tmp_path):
    for name in ("CMakeLists.txt", "MaterialDecomposition.json"):
        shutil.copy(CHECKOUT / name, tmp_path)
    return tmp_path


def is_unchanged(copy):
    return all(path.read_bytes() == (CHECKOUT / path.name).read_bytes() for path in copy.iterdir())


def test_the_files_for_the_extensions_index_agree_and_name_the_patent(a_copy):
    settings, entry = cmake_settings(CHECKOUT), index_entry(CHECKOUT)
    set_address(entry["scm_url"], a_copy)
    assert is_unchanged(a_copy)
    assert all((CHECKOUT / path).is_file() for path in PICTURES.values())
    assert settings["EXTENSION_CATEGORY"] == entry["category"]
    assert settings["EXTENSION_DEPENDS"].split() == entry["build_dependencies"]
    assert "patent application 20240104797" in settings["EXTENSION_DESCRIPTION"]


def test_one_step_sets_the_public_address_everywhere(a_copy):
    set_address("https://github.com/someone/SlicerMaps.git", a_copy)
    settings = cmake_settings(a_copy)
    assert index_entry(a_copy)["scm_url"] == settings["EXTENSION_HOMEPAGE"] + ".git"
    assert settings["EXTENSION_HOMEPAGE"] == "https://github.com/someone/SlicerMaps"
    for name, path in PICTURES.items():
        assert settings[name] == f"https://raw.githubusercontent.com/someone/SlicerMaps/main/{path}"


@pytest.mark.parametrize(
    "url", ["", "https://example.org/Maps", "git@example.org:a/SlicerMaps.git", "https://example.org/${A}/SlicerMaps"]
)
def test_an_address_that_the_index_would_refuse_changes_nothing(a_copy, url):
    with pytest.raises(ValueError, match="Slicer"):
        set_address(url, a_copy)
    assert is_unchanged(a_copy)


def test_help_imports_nothing_heavy():
    script = "import sys, MaterialDecompositionLib.cli.main; print(*sys.modules)"
    assert not {"torch", "numpy", "SimpleITK"} & set(run(sys.executable, "-c", script).split())


def test_the_demo_writes_every_methods_maps_and_a_picture(tmp_path, command):
    command("demo", "--out", tmp_path)
    assert len(list(tmp_path.glob("*/iodine.nrrd"))) == 5
    assert (tmp_path / "comparison.png").stat().st_size > 100_000
