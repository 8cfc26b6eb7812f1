import pytest

from Testing.support.readings import painted_reading


@pytest.fixture(scope="session")
def a_reading(tmp_path_factory):
    """The venous phase of the painted scan, with an ROI in iodine, one in water and one in mineral."""
    return painted_reading(tmp_path_factory.mktemp("venous"), SeriesNumber=5)


@pytest.fixture(scope="session")
def an_earlier_reading(tmp_path_factory):
    return painted_reading(tmp_path_factory.mktemp("arterial"), "Arterial", method="ls-md", SeriesNumber=3)
