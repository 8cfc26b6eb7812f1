"""The command line as a whole process."""

import shutil
import tempfile
from pathlib import Path

import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps.table import requests
from MaterialDecompositionLib.methods.table import DEFAULT_METHOD, METHODS
from Testing.support.dicom import save, slices_of
from Testing.support.site import write_phantom

from .common import ENERGIES, GIB, STUDY, process, seconds, table, volumes

LONG_STUDY = 10 * STUDY
INPUT_BYTES_PER_VOXEL = 2 * 2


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
    yield "`--help`", *timed("--help")
    yield "context-net, 1 slice", *timed("decompose", one, "--out", out)
    yield f"context-net, {STUDY} slices", *timed("decompose", study, "--out", out)

    pair, write = plain_simpleitk(study, out)
    reading = seconds(lambda: plain_simpleitk(study, out), 1)
    method = seconds(lambda: pair.append(decompose(*pair, energies=ENERGIES)), 1)
    writing = seconds(lambda: write(pair.pop()), 1)
    shutil.rmtree(out)
    yield "The same with SimpleITK reading and writing four maps", reading + method + writing, ""

    yield "LS-MD, 1 slice", *timed("decompose", one, "--method", "ls-md", "--out", out)
    for options in ("--format nrrd", "--format dicom", "--format parametric-map", "--format nifti", "--vnc --kev 50"):
        arguments = "decompose", study, "--method", "ls-md", *options.split(), "--out", out
        yield f"LS-MD, {STUDY} slices, `{options}`", *timed(*arguments)
    yield f"`inspect`, {2 * STUDY} files", *timed("inspect", study)
    yield f"`batch`, one study of 1 slice and one of {STUDY}", *timed("batch", one, study, "--out", out)
    yield "`calibrate`, a small phantom", *timed("calibrate", *write_phantom(folder), "--out", out / "calibration.json")
    shutil.rmtree(study)
    elapsed, peak_gib = timed("decompose", write_study(study, LONG_STUDY), "--out", out)
    yield f"context-net, {LONG_STUDY:,} slices", elapsed, peak_gib
    map_bytes = sum(one.quantity.bytes_per_voxel for one in requests(METHODS[DEFAULT_METHOD]))
    asked_gib = LONG_STUDY * 512**2 * (INPUT_BYTES_PER_VOXEL + map_bytes) / GIB
    yield "The part of that beyond the inputs and the maps", "", peak_gib - asked_gib


def run():
    with tempfile.TemporaryDirectory() as folder:
        table("The command line on DICOM, as a whole process", ["Command", "s", "Peak GiB"], rows(Path(folder)))
