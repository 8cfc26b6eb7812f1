import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import DecompositionError, Exam, Study, decompose, measure_phases, side_by_side
from Testing.support.dicom import write_phases
from Testing.support.exam import FINDINGS, true_iodine, write_exam, write_rois
from Testing.support.painted import IODINE_AT, read

IODINE, RATIO = "Iodine mean [mg/mL]", "Iodine / reference"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = write_phases(tmp_path_factory.mktemp("study"), "Native", "Late art", "Ven", "Liver art+ven")
    write_phases(folder, "Ven", AcquisitionTime="100300", SeriesNumber=5, ConvolutionKernel="Br60")
    write_phases(folder, "Heart", AcquisitionTime="100600", SeriesNumber=6, NominalPercentageOfCardiacPhase=75)
    return Study.scan(folder)


@pytest.mark.parametrize(
    ("name", "series_number"),
    [
        *(("UNENHANCED", 1), ("native", 1), ("arterial", 2), ("late-arterial", 2), ("venous", 3), ("portal, br60", 5)),
        *(("scan 4", 4), ("10:04:00", 4), ("Liver art+ven", 4), ("75%", 6), ("75 % R-R", 6)),
    ],
)
def test_a_phase_is_found_by_its_label_or_a_part_of_it(study, name, series_number):
    assert study.phase(name)[0].header.get("SeriesNumber") == series_number


@pytest.mark.parametrize("name", ["delayed", "early arterial", "liver", "7", "", ","])
def test_a_name_that_fits_no_phase_is_refused_with_the_choices(study, name):
    with pytest.raises(DecompositionError, match=r'No phase.*"Unenhanced" or "Late arterial"'):
        study.phase(name)


def test_a_name_that_fits_two_phases_is_refused_with_those_two(tmp_path):
    write_phases(tmp_path, "Native", "Early art", "Late art")
    with pytest.raises(DecompositionError, match=r'fits 2 phases.*are "Early arterial" or "Late arterial"\.'):
        Study.scan(tmp_path).phase("arterial")


def test_decompose_takes_the_named_phase(tmp_path, study, command):
    assert read(decompose(*study.phase("arterial"), method="ls-md").iodine, IODINE_AT) == pytest.approx(2, abs=0.1)
    said = command("decompose", study.folder, "--phase", "venous", "--method", "ls-md", "--out", tmp_path / "out")
    assert "Phase: Venous" in said
    assert read(sitk.ReadImage(tmp_path / "out" / "iodine.nrrd"), IODINE_AT) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("tags", "held"), [({"PatientID": "other"}, "the exams of 2 patients"), ({"StudyInstanceUID": "1.2"}, "2 exams")]
)
def test_a_phase_is_not_picked_from_among_several_exams(tmp_path, command, tags, held):
    write_phases(tmp_path / "study", "Arterial")
    write_phases(tmp_path / "study", "Venous", **tags)
    assert held in command("decompose", tmp_path / "study", "--phase", "venous", "--out", tmp_path / "out", fails=True)
    assert "Exam 2: patient" in command("inspect", tmp_path / "study")
    exams = [Exam(one) for one in Study.scan(tmp_path / "study").exams]
    assert sorted([phase.label for phase in exam.phases] for exam in exams) == [["Arterial"], ["Venous"]]


def test_each_roi_is_read_in_each_phase_against_that_phases_reference(tmp_path):
    exam = Exam.scan(write_exam(tmp_path / "study"))
    path = write_rois(tmp_path / "rois.seg.nrrd")
    with pytest.raises(DecompositionError, match='drawn_on="Arterial" or drawn_on="Venous"'):
        exam.rois(path)
    table = side_by_side(measure_phases(exam, exam.rois(path, drawn_on="arterial"), reference="Aorta"))
    assert tuple(row["Segment"] for row in table) == FINDINGS
    for phase in ("Arterial", "Venous"):
        truth = [true_iodine(name, phase) for name in FINDINGS]
        assert [row[f"{phase}: {IODINE}"] for row in table] == pytest.approx(truth, abs=0.4)
        assert table[1][f"{phase}: {RATIO}"] == pytest.approx(truth[1] / truth[0], abs=0.04)


def exams_and_rois(tmp_path, first, second):
    earlier = Exam.scan(write_exam(tmp_path / "earlier", ["Arterial"], **first))
    later = Exam.scan(write_exam(tmp_path / "later", ["Venous"], StudyInstanceUID="1.2", **second))
    return later, earlier.rois(write_rois(tmp_path / "rois.seg.nrrd"))


def test_rois_go_to_a_later_exam_of_the_patient(tmp_path):
    aorta, *_ = measure_phases(*exams_and_rois(tmp_path, {}, {}))
    assert (aorta["Placement"], aorta[IODINE]) == ("carried", pytest.approx(true_iodine("Aorta", "Venous"), abs=0.4))


def test_rois_never_go_to_another_patient_however_alike_the_scans(tmp_path):
    with pytest.raises(DecompositionError, match="another patient"):
        measure_phases(*exams_and_rois(tmp_path, {}, {"PatientID": "other"}), same_patient=True)


def test_exams_that_name_nobody_need_the_users_word(tmp_path):
    nobody = {"PatientID": None, "PatientName": "Anonymous"}
    later, rois = exams_and_rois(tmp_path, nobody, nobody)
    with pytest.raises(DecompositionError, match="same_patient=True"):
        measure_phases(later, rois)
    assert len(measure_phases(later, rois, same_patient=True, method="ls-md")) == len(FINDINGS)


def test_side_by_side_keeps_warnings_exams_and_segments_of_one_name_apart():
    def rows(*means, warning=""):
        return [{"Phase": "Venous", "Segment": "Node", "Warning": warning, IODINE: mean} for mean in means]

    assert side_by_side({"May": rows(1, 2), "June": rows(3, warning="doubtful")}) == [
        {"Segment": "Node", "Warning": warning, f"May, Venous: {IODINE}": may, f"June, Venous: {IODINE}": june}
        for warning, may, june in (("June, Venous: doubtful", 1, 3), ("", 2, None))
    ]
    with pytest.raises(DecompositionError, match="no column 'Iodin'"):
        side_by_side(rows(1), ["Iodin"])
