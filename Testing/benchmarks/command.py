"""The command line as a whole process."""

import shutil
import tempfile
from pathlib import Path

import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.core.limits import RESULT_BYTES_PER_VOXEL
from MaterialDecompositionLib.methods.table import METHODS
from Testing.support.dicom import save, slices_of
from Testing.support.site import write_phantom

from .common import ENERGIES, STUDY, process, seconds, table, volumes


def write_study(folder, slices):
    for image, name in zip(volumes(slices), ENERGIES, strict=True):
        save(folder / name, slices_of(voxels(image), f"Chest {name}", PixelSpacing=[0.7, 0.7]))
    return folder


def plain_simpleitk(study, out):
    pair = [sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(study / name))) for name in ENERGIES]
    out.mkdir(exist_ok=True)
    return pair, lambda maps: [
        sitk.WriteImage(image, out / f"{number}.nrrd") for number, image in enumerate(list(maps.images.values())[:4])
    ]


def rows(folder):
    out = folder / "out"

    def timed(*arguments):
        def work():
            peaks.append(process(*arguments))

        peaks = []
        elapsed = seconds(work, 1)
        shutil.rmtree(out, ignore_errors=True)
        return elapsed, peaks[0]

    one, study = write_study(folder / "one", 1), write_study(folder / "study", STUDY)
    yield "--help", *timed("--help")
    for name, method in METHODS.items():
        yield f"decompose, {method.label}, 1 slice", *timed("decompose", one, "--method", name, "--out", out)
        yield f"decompose, {method.label}, {STUDY} slices", *timed("decompose", study, "--method", name, "--out", out)

    pair, write = plain_simpleitk(study, out)
    reading = seconds(lambda: plain_simpleitk(study, out), 1)
    method = seconds(lambda: pair.append(decompose(*pair, energies=ENERGIES)), 1)
    writing = seconds(lambda: write(pair.pop()), 1)
    shutil.rmtree(out)
    yield (
        f"Yardstick: SimpleITK reads ({reading:.1f}), context-net ({method:.1f}), SimpleITK writes ({writing:.1f})",
        reading + method + writing,
        "",
    )

    for options in ("--format dicom", "--format parametric-map", "--format nifti", "--vnc --kev 50"):
        yield (
            f"decompose, LS-MD, {STUDY} slices, {options}",
            *timed("decompose", study, "--method", "ls-md", *options.split(), "--out", out),
        )
    yield f"inspect, {2 * STUDY} files", *timed("inspect", study)
    yield f"batch, 1 and {STUDY} slices", *timed("batch", one, study, "--out", out)
    yield "calibrate", *timed("calibrate", *write_phantom(folder), "--out", out / "calibration.json")
    shutil.rmtree(study)
    data_gib = 1200 * 512**2 * (2 * 2 + RESULT_BYTES_PER_VOXEL) / 2**30
    yield (
        f"decompose, context-net, 1,200 slices ({data_gib:.2f} GiB in and out)",
        *timed("decompose", write_study(study, 1200), "--out", out),
    )


def run():
    with tempfile.TemporaryDirectory() as folder:
        table("The command line on DICOM, as a whole process", ["Command", "s", "Peak GiB"], rows(Path(folder)))
