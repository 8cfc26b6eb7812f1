"""Write the repository's public address into CMakeLists.txt and the Extensions Index's entry.

Run `make address URL=https://github.com/OWNER/SlicerMaterialDecomposition`.
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PICTURES = {
    "EXTENSION_ICONURL": "Resources/Icons/MaterialDecomposition.png",
    "EXTENSION_SCREENSHOTURLS": "docs/images/abdomen.png",
}
_ADDRESS = re.compile(r"https://(?P<host>[\w.-]+(:\d+)?)/(?P<path>([\w.~-]+/)*(?P<name>[\w.-]+))", re.ASCII)


def set_address(url: str, root: Path = ROOT) -> None:
    """Write `url`, the repository's page or its address for cloning, into the two files under `root`.

    A bad address raises ValueError and changes nothing.
    """
    homepage = url.rstrip("/").removesuffix(".git")
    address = _ADDRESS.fullmatch(homepage)
    if not address:
        raise ValueError(f"Give an address like https://github.com/OWNER/SlicerMaterialDecomposition, not {url!r}.")
    if not address["name"].startswith("Slicer"):
        raise ValueError(f"The Extensions Index wants a name that starts with Slicer, not {address['name']!r}.")

    cmake_file, entry_file = root / "CMakeLists.txt", root / "MaterialDecomposition.json"
    cmake, entry = cmake_file.read_text(encoding="utf-8"), json.loads(entry_file.read_text(encoding="utf-8"))
    on_github = address["host"] == "github.com"
    raw_files = f"https://raw.githubusercontent.com/{address['path']}" if on_github else f"{homepage}/raw"
    pictures = {name: f"{raw_files}/{entry['scm_revision']}/{path}" for name, path in PICTURES.items()}
    for name, value in {"EXTENSION_HOMEPAGE": homepage, **pictures}.items():
        cmake, count = re.subn(rf'set\({name} "[^"]*"\)', f'set({name} "{value}")', cmake)
        if count != 1:
            raise ValueError(f"{cmake_file} must set {name} once.")
    entry["scm_url"] = f"{homepage}.git"
    cmake_file.write_text(cmake, encoding="utf-8", newline="\n")
    entry_file.write_text(json.dumps(entry, indent=2) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    try:
        set_address(" ".join(sys.argv[1:]))
    except ValueError as error:
        sys.exit(f"error: {error}")
