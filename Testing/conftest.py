import sys

import pytest
from hypothesis import HealthCheck, settings

from MaterialDecompositionLib.cli.main import main
from Testing.support.paths import DATA

settings.register_profile(
    "seeded", derandomize=True, database=None, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOW_FILES = (
    *("research/test_accuracy.py", "research/test_training.py", "test_packaging.py", "networks/test_torch_versions.py"),
    *("motion/test_alignment.py", "motion/test_carrying.py", "reading/test_exam.py", "reading/test_forms.py"),
    *("panel/test_desktop.py", "panel/test_phases.py", "panel/test_reading.py", "panel/test_measuring.py"),
    *("panel/test_patients.py", "referral/test_key_images.py", "referral/test_dicom.py"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.as_posix().endswith(SLOW_FILES):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def real_data():
    if not DATA.is_dir():
        pytest.skip("The real files are not in ../shared/data.")
    return DATA


@pytest.fixture(autouse=True)
def an_empty_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MATERIAL_DECOMPOSITION_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def command(capsys):
    """Runs the command line, and returns its output or, with `fails`, its one line of error."""

    def run(*arguments, fails=False):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert (status != 0) == fails, err
        return err.splitlines()[-1] if fails else out

    return run


@pytest.fixture
def a_slicer_module(monkeypatch):
    """Qt and VTK print a callback's exception and go on; here it fails the test."""
    import slicer

    from Testing.harness.application import ModuleWindow, Questions, start
    from Testing.harness.dicom import DicomDatabase

    module, swallowed = start(), []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: swallowed.append(error))
    slicer.dicomDatabase, Questions.asked, Questions.answer = DicomDatabase(), [], True
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    yield module
    if ModuleWindow.current:
        ModuleWindow.current.quit()
    slicer.mrmlScene.Clear()
    if swallowed:
        raise swallowed[0]


@pytest.fixture
def a_logic(a_slicer_module):
    return a_slicer_module.MaterialDecompositionLogic()


@pytest.fixture
def a_user(a_slicer_module):
    from Testing.harness.user import User

    return User()
