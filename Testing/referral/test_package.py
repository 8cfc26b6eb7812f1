import csv
import re
import subprocess
import sys
from dataclasses import replace
from html import escape, unescape

import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import DecompositionError
from MaterialDecompositionLib.core.errors import AlreadyExistsError
from MaterialDecompositionLib.referral.anonymous import anonymous_labels
from MaterialDecompositionLib.referral.report import report
from Testing.support.painted import IODINE_AT, read
from Testing.support.readings import HOSTILE_NAMES, export, painted_reading, renamed

SECRETS = ("Müller", "Testfall", "4711", "1950", "2026", "A99887", "Elsewhere", "10:15", "MonoE")


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def text_of(page, folder):
    page.save(folder / "page.html", overwrite=True)
    return re.sub(r"base64,[^\"]*", "", (folder / "page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("format", "chosen", "expected"),
    [
        ("nrrd", ["key_images", "iodine"], ["venous-iodine.nrrd", "venous-key-image-1.png"]),
        ("nifti", ["measurements", "report", "vnc"], ["measurements.csv", "report.html", "venous-vnc.nii.gz"]),
        ("dicom", ["key_images"], ["venous-key-image-1.png", "venous-key-images/00001.dcm"]),
        ("parametric-map", ["measurements", "ha"], ["venous-ha/map.dcm", "venous-measurements.dcm", "venous-rois.dcm"]),
    ],
)
def test_only_what_was_chosen_is_written(tmp_path, a_reading, format, chosen, expected):
    returned = export(tmp_path, [a_reading], *chosen, format=format)
    assert set(contents(tmp_path)) == {*expected, "referral.json"}
    assert returned == [tmp_path / name for name in expected if name.endswith(".dcm")]


def test_each_phase_gets_its_own_maps(tmp_path, a_reading, an_earlier_reading):
    export(tmp_path, [an_earlier_reading, a_reading], "iodine", "vnc", "iodine", format="nrrd")
    for phase, method in (("arterial", "ls-md"), ("venous", "context-net")):
        iodine, vnc = (sitk.ReadImage(tmp_path / f"{phase}-{name}.nrrd") for name in ("iodine", "vnc"))
        assert (read(iodine, IODINE_AT, 2), read(vnc, IODINE_AT, 2) / 30) == pytest.approx((12, 0), abs=0.6)
        assert method in iodine.GetMetaData("MaterialDecomposition.Provenance")


def test_exporting_again_asks_first_and_then_replaces_only_its_own(tmp_path, a_reading):
    export(tmp_path, [a_reading], "iodine", "measurements")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(AlreadyExistsError):
        export(tmp_path, [a_reading], "vnc", progress=lambda share: pytest.fail("The work began."))
    export(tmp_path, [a_reading], "vnc", format="nrrd", overwrite=True)
    assert set(contents(tmp_path)) == {"notes.txt", "referral.json", "venous-vnc.nrrd"}


@pytest.mark.parametrize("mine", ["venous-iodine/notes.txt", "venous-rois.dcm", "report.html", "referral.json"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, an_earlier_reading, mine):
    reading = replace(an_earlier_reading, phase="Venous")
    export(tmp_path, [reading], "iodine", "measurements")
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(DecompositionError, match="move it"):
        export(tmp_path, [reading], "report", overwrite=True)
    assert contents(tmp_path) == before


def test_an_exception_from_progress_stops_it_anywhere_and_changes_nothing(tmp_path, an_earlier_reading):
    chosen, shares = ("key_images", "measurements", "report", "vnc"), []
    export(tmp_path / "out", [an_earlier_reading], *chosen, progress=shares.append)
    assert (shares[0], shares[-1], shares) == (0, 1, sorted(shares))
    before = contents(tmp_path)
    for share, folder in ((0, "new"), (0.55, "out"), (0.95, "new"), (1, "out")):
        calls = []

        def stop(done, share=share, calls=calls):
            if done >= share:
                calls.append(done)
                raise InterruptedError

        with pytest.raises(InterruptedError):
            export(tmp_path / folder, [an_earlier_reading], *chosen, overwrite=True, progress=stop)
        assert (len(calls), contents(tmp_path), [path.name for path in tmp_path.iterdir()]) == (1, before, ["out"])


def test_what_cannot_be_exported_is_refused_before_anything_is_written(tmp_path, a_reading, an_earlier_reading):
    stranger = painted_reading(tmp_path / "study", method="ls-md", PatientID="4712")
    for readings, chosen, reason in (
        ([a_reading, stranger], ["report"], "different patients"),
        ([replace(a_reading, source=None)], ["iodine"], "only from DICOM"),
        ([a_reading, an_earlier_reading], ["urate"], "no map urate"),
        ([replace(a_reading, regions=[], readouts=[])], ["measurements"], "no ROI was measured"),
        ([a_reading], [], "nothing was chosen"),
        ([], ["report"], "no reading"),
    ):
        with pytest.raises(DecompositionError, match=reason):
            export(tmp_path / "out", readings, *chosen)
    assert not (tmp_path / "out").exists()


def test_nothing_but_dicom_names_the_patient_unless_asked(tmp_path, a_reading):
    label = "10:15:00 Müller 20260304"
    measurement = a_reading.measurement
    calibration = replace(measurement.calibration, source="Testfall's own")
    first = replace(renamed(a_reading, ["Rod A99887", "müller_cyst", "Mineral"]), phase=label)
    first = replace(first, measurement=replace(measurement, calibration=calibration))
    lost = [replace(one, not_placed=f"it was not found from {label}") for one in a_reading.readouts]
    readings = [first, replace(a_reading, phase="Venous, Testfall", readouts=lost)]
    chosen = ("key_images", "measurements", "report", "iodine")

    def found(**options):
        export(tmp_path, readings, *chosen, format="nrrd", overwrite=True, **options)
        words = [
            re.sub(rb"base64,[^\"]*|IDAT.*|\n\n.*|\d*\.\d+", b"", one, flags=re.S)
            for one in contents(tmp_path).values()
        ]
        text = " ".join([*contents(tmp_path), *(one.decode(errors="ignore") for one in words if b'"files"' not in one)])
        return {secret for secret in SECRETS if re.search(rf"(?<![\da-f]){secret}", text, re.IGNORECASE)}

    assert found() == set()
    assert found(identifiers=True) == set(SECRETS)


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        (["Late arterial, 35 s", "Venous, Br40, 1.5 mm", "75 % R-R"], None),
        (["Venous, 10:15:00", "Venous, 10:16:00"], ["Venous, scan 1", "Venous, scan 2"]),
        (["Smith 2026", "Scan 1", ""], ["Scan 2", "Scan 1", "Scan 3"]),
        (["Venous Smith"], [""]),
    ],
)
def test_anonymous_labels_keep_only_known_words_and_stay_apart(a_reading, phases, expected):
    assert anonymous_labels([replace(a_reading, phase=phase) for phase in phases]) == (expected or phases)


def test_the_report_holds_every_reading_and_warning(tmp_path, a_reading, an_earlier_reading):
    rod = a_reading.readouts[0]
    doubtful = replace(rod, figures=replace(rod.figures, other_iodine=0.0))
    lost = replace(a_reading.readouts[2], not_placed="it lies outside the other scan")
    readings = [an_earlier_reading, replace(a_reading, readouts=[doubtful, a_reading.readouts[1], lost])]
    html = text_of(report(readings, identifiers=True), tmp_path)
    cells = [re.findall("<bdi>(.*?)</bdi>", unescape(row)) for row in re.findall("<tr.*?</tr>", html)]
    venous = [index for index, row in enumerate(cells) if row[0] == "Venous"]
    assert [cells[index][3] for index in venous] == [
        doubtful.iodine.text,
        readings[1].readouts[1].iodine.text,
        "\N{EN DASH}",
    ]
    assert cells[venous[0] + 1] == [f"Warning: {doubtful.warning}."]
    assert cells[venous[2] + 1] == ["No reading: it lies outside the other scan."]
    assert (html.count("<img"), html.count("<polyline")) == (2, 5)
    assert all(
        words in html for words in ("Müller, Testfall", "1950-01-02", "LS-MD", "50keV and 100keV", "no uncertainty")
    )


def test_any_names_stay_text_in_the_page_and_the_table(tmp_path, a_reading):
    reading = replace(renamed(a_reading, HOSTILE_NAMES), phase="@<i>phase</i>")
    export(tmp_path, [reading], "report", "measurements", format="nrrd", identifiers=True)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search("<script|<i>", html)
    assert escape(HOSTILE_NAMES[0]) in html
    assert HOSTILE_NAMES[2] in html
    with (tmp_path / "measurements.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["Segment"] for row in rows] == [HOSTILE_NAMES[0], f"'{HOSTILE_NAMES[1]}", HOSTILE_NAMES[2]]
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())
    assert np.float64(rows[0]["Iodine mean [mg/mL]"]) == pytest.approx(11.7, abs=0.5)


def test_a_referral_needs_neither_torch_nor_matplotlib():
    code = """
import sys
import MaterialDecompositionLib.referral.package, MaterialDecompositionLib.referral.structured_report
sys.exit(bool({"torch", "matplotlib", "slicer", "vtk"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
