import pytest

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.export.files import MapGroup, write_results
from MaterialDecompositionLib.export.formats import FORMATS
from Testing.support.dicom import write_study


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    maps = decompose(write_study(tmp_path_factory.mktemp("study")), method="ls-md")
    others = {"note.txt": lambda path: path.write_text("note")}

    def write(folder, format, progress):
        source = maps.pair.low.series
        write_results(
            folder,
            [MapGroup(list(maps.images), lambda: maps.images)],
            maps.provenance,
            source,
            format=format,
            overwrite=True,
            others=others,
            progress=progress,
        )

    return write


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_progress_rises_to_one_and_is_told_of_every_dicom_slice(tmp_path, write):
    shares = []
    write(tmp_path / "out", "dicom", shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert len(set(shares)) > len(list(tmp_path.rglob("*.dcm")))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("name", "stop_at"), [("new", 0.3), ("earlier", 0.3), ("earlier", 1)])
def test_an_exception_from_progress_stops_the_writing_and_leaves_all_as_it_was(tmp_path, write, format, name, stop_at):
    write(tmp_path / "earlier", "nrrd", None)
    before, late = contents(tmp_path), []

    def cancel(share):
        if share >= stop_at:
            late.append(share)
            raise InterruptedError("cancelled")

    with pytest.raises(InterruptedError, match="cancelled"):
        write(tmp_path / name, format, cancel)
    assert len(late) == 1
    assert contents(tmp_path) == before
