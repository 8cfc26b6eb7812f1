"""Turn two energy volumes, or a study folder, into maps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import DecompositionError, UnknownPhaseError
from .options import add_decomposition, add_out, add_same_object
from .progress import alignment_progress, slice_progress

if TYPE_CHECKING:
    from ..reading.scan import Source


def add_options(parser: ArgumentParser) -> None:
    """Take a pair or a study, the method, and the maps to write."""
    parser.add_argument(
        "low", type=Path, metavar="LOW", help="NRRD, NIfTI, MetaImage or DICOM; or, alone, a study folder"
    )
    parser.add_argument("high", type=Path, nargs="?", metavar="HIGH")
    add_out(parser, "DIR", "where the maps go")
    add_decomposition(parser)
    picking = parser.add_mutually_exclusive_group()
    picking.add_argument("--phase", metavar="NAME", help="one of a study's phases, like venous; inspect lists them")
    picking.add_argument("--series", type=numbers, metavar="LOW,HIGH", help="a study's series, as inspect numbers them")
    add_same_object(parser)
    parser.add_argument(
        "--bone", type=Path, metavar="FILE", help="a label map, in place of the bone mask that is found"
    )
    parser.add_argument("--blood-iodine", type=float, metavar="MG_ML", help="for the map ecv")
    parser.add_argument("--haematocrit", type=float, metavar="FRACTION", help="for the map ecv, like 0.42")
    parser.add_argument("--vnc", action="store_true", help="also write a virtual non-contrast image")


def numbers(text: str) -> tuple[int, int]:
    """Return the two series' numbers in a text like "3,4"."""
    low, high = map(int, text.split(","))
    return low, high


def run(options: Namespace) -> None:
    """Write the maps, and print how they were made. What can be refused is refused before the slices are solved."""
    from ..decomposition.job import Job
    from ..decomposition.result import named
    from ..export.files import require_source, require_writable
    from ..maps.table import ALL, requests, row_named
    from ..motion.alignment import describe_alignment

    paths = [value for name, value in vars(options).items() if isinstance(value, Path) and name != "out"]
    require_writable(options.out, overwrite=options.overwrite, inputs=paths)
    names = named(options.maps, vnc=options.vnc, kev=options.kev)
    for name in set(names) - {ALL}:
        row_named(name)
    job = Job(
        *_sources(options),
        method=options.method,
        calibration=options.calibration,
        energies=options.energies,
        weights=options.weights,
        bone=options.bone,
        same_object=options.same_object,
        on_alignment=alignment_progress,
    )
    given = {"blood_iodine": options.blood_iodine, "haematocrit": options.haematocrit}
    parameters = {name: value for name, value in given.items() if value is not None}
    written = [one.quantity.file_stem for one in requests(job.loaded.method, names, parameters)]
    require_source(options.format, job.pair.low.series)
    require_writable(options.out, overwrite=options.overwrite, inputs=job.pair.files)
    maps = job.run(slice_progress)
    maps.save(options.out, format=options.format, maps=names, overwrite=options.overwrite, **parameters)
    print(f"Method: {job.loaded.method.label}\nCalibration: {maps.calibration.describe()}")
    if note := describe_alignment(job.pair.alignment.record):
        print(note)
    print(f"Wrote {', '.join(written)} to {options.out}")


def _sources(options: Namespace) -> "tuple[Source, Source | None]":
    """The low and the high image, or a study folder alone."""
    from ..reading.dicom.study import Study

    if options.series is None and options.phase is None:
        return options.low, options.high
    if options.high:
        raise DecompositionError("--phase and --series pick from a study folder, so give that alone.")
    study = Study.scan(options.low)
    if options.series:
        return study.pick(*options.series)
    phase = study.one_phase(options.phase, UnknownPhaseError)
    print(f"Phase: {phase.label}")
    return phase.pair
