"""Each folder of the library imports only those before it, and only what Slicer has."""

import ast
import graphlib
import sys
from importlib.util import resolve_name

import pytest

from Testing.support.paths import CHECKOUT

LIBRARY = CHECKOUT / "MaterialDecompositionLib"
ORDER = [
    *("core", "physics", "simulation", "reading", "export", "motion", "pair", "networks", "methods", "maps"),
    *("decomposition", "measuring", "reporting", "referral", "phantom", "batching", "research"),
    *("scene", "panel", "selftest", "cli"),
]
IN_SLICER = {"numpy", "scipy", "pydicom", "SimpleITK", "PIL", "highdicom"}
ALSO_ALLOWED = {
    "scene": {"slicer", "vtk", "DICOMLib"},
    "selftest": {"slicer", "DICOMLib", "SegmentStatistics"},
    "panel": {"slicer", "qt", "PyTorchUtils"},
    **{folder: {"torch"} for folder in ("networks", "methods", "research")},
}


def module_of(path):
    return ".".join(path.relative_to(CHECKOUT).with_suffix("").parts)


def imported_by(path):
    """Full names, those inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module_of(path).rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)
            yield source


def test_every_folder_has_its_place_in_the_order():
    assert {path.parent.name for path in LIBRARY.glob("*/__init__.py")} == set(ORDER)


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_those_before_it_and_what_slicer_has(folder):
    names = [name.split(".") for path in (LIBRARY / folder).rglob("*.py") for name in imported_by(path)]
    ours = {parts[1] for parts in names if parts[0] == LIBRARY.name and parts[1:]}
    others = {parts[0] for parts in names} - sys.stdlib_module_names - {LIBRARY.name}
    assert ours <= set(ORDER[: ORDER.index(folder) + 1])
    assert others <= IN_SLICER | ALSO_ALLOWED.get(folder, set())


def test_no_files_import_each_other_in_a_circle():
    imports = {module_of(path): set(imported_by(path)) for path in LIBRARY.rglob("*.py")}
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= imports.keys()
