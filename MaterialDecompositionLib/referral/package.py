"""Writes what goes to the referrer and the PACS into one folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from PIL import Image, PngImagePlugin

from ..core.atomic import new_entries
from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..core.quantities import IODINE, VIRTUAL_NON_CONTRAST
from ..export.dicom.header import series_header
from ..export.dicom.naming import KEY_IMAGES, SeriesNames
from ..export.dicom.secondary_capture import secondary_capture
from ..export.dicom.sources import Sources
from ..export.dicom.text import long_text
from ..export.files import require_source
from ..export.formats import FORMATS
from ..export.listing import files_in
from ..export.map_file import write_map
from ..export.progress import Report, SharedProgress
from ..maps.table import Request, record_of, request
from ..measuring.figures import Row
from ..measuring.spreadsheet import save_csv
from ..reading.dicom.choosing import slug
from .anonymous import anonymous_labels, without_identifiers
from .key_images import DESCRIPTION, KeyView, default_key_views, key_image, plane_of, require_map
from .measurements import measurement_files, write_measurements
from .reading import PhaseReading, require_one_patient
from .record import require_writable, write_record
from .report import REPORT_FILE, page_of
from .summary import summaries

TABLE_FILE = "measurements.csv"


def write_referral(
    folder: str | PathLike[str],
    readings: Sequence[PhaseReading],
    *,
    views: Sequence[KeyView] | None = None,
    maps: Sequence[Request | str] = (IODINE.key, VIRTUAL_NON_CONTRAST.key),
    key_images: bool = True,
    measurements: bool = False,
    report: bool = False,
    format: str = "nrrd",
    identifiers: bool = False,
    overwrite: bool = False,
    progress: Report = lambda share: None,
) -> list[Path]:
    """Write what is chosen for every reading, all or nothing, and return the DICOM files among it.

    `maps` holds names or requests, and `format` is theirs.
    With "dicom" and "parametric-map", the `key_images` are written as Secondary Capture
    beside their PNG files, and the `measurements` as a Structured Report and a Segmentation in place of a CSV file.
    `views` are those of the key images and the `report`; None stands for the default ones. DICOM files always name
    the patient; the report and the CSV file may do so only with `identifiers`.

    Raises `AlreadyExistsError`, before any work, if something is in the way. With `overwrite`, the referral that was
    written here before goes as a whole, and nothing else is touched. `progress` gets the share that is done. An
    exception from it stops the writing and is passed on; the folder is then as it was.
    """
    require_one_patient(readings)
    requests = [request(one) if isinstance(one, str) else one for one in ([maps] if isinstance(maps, str) else maps)]
    for reading in readings:
        require_source(format, reading.source)
        for asked in requests:
            require_map(reading, asked)
    if len(readings) > 1 and (of_blood := [one for one in requests if "blood_iodine" in one.parameters]):
        raise DecompositionError(
            f"The map {of_blood[0].quantity.file_stem} follows from one phase's blood; export one phase at a time."
        )
    if not (key_images or report):
        views = []
    referral = _Referral(readings, default_key_views(readings) if views is None else views, format, identifiers)
    steps = [
        *referral.drawing(),
        *(referral.key_images() if key_images else ()),
        *(referral.measurements() if measurements else ()),
        *([_Step([REPORT_FILE], referral.write_report)] if report else ()),
        *referral.maps(requests),
    ]
    names = [name for step in steps for name in step.entries]
    if not names:
        raise DecompositionError(
            "There is nothing to export: " + ("no ROI was measured." if measurements else "nothing was chosen.")
        )
    target = Path(folder)
    inputs = {frame.path for reading in readings if reading.source for frame in reading.source.frames}
    earlier = require_writable(target, names, overwrite=overwrite, inputs=inputs)

    shared = SharedProgress(progress, parts=len(steps))
    with new_entries(target, replacing=earlier, overwrite=overwrite) as draft:
        with shared.writing(f"The export could not be written to {target}"):
            for step in steps:
                with shared.part() as report_share:
                    step.run(*(draft / name for name in step.entries), report=report_share)
        write_record(draft)
        return [target / path.relative_to(draft) for path in files_in(draft) if path.suffix == ".dcm"]


@dataclass(frozen=True)
class _Step:
    """`run` gets the path of each entry that it writes, and `report`."""

    entries: Sequence[str]
    run: Callable[..., None]


@dataclass
class _Referral:
    """Plans the steps of one export. A file's name begins with its phase."""

    readings: Sequence[PhaseReading]
    views: Sequence[KeyView]
    format: str
    identifiers: bool
    _pictures: list[Image.Image] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._planes = [plane_of(self.readings, view) for view in self.views]
        self._is_dicom = not FORMATS[self.format]
        labels = anonymous_labels(self.readings)
        self._prefixes = [label and f"{slug(label)}-" for label in labels]
        if len(set(self._prefixes)) < len(labels):
            self._prefixes = [f"{number}-{prefix}" for number, prefix in enumerate(self._prefixes, 1)]
        taken: set[int] = set()
        self._names = {
            index: SeriesNames(reading.source, reading.measurement.method.name, reading.phase, taken)
            for index, reading in enumerate(self.readings)
            if reading.source and self._is_dicom
        }

    def drawing(self) -> Iterator[_Step]:
        def draw(view: KeyView, *, report: Report) -> None:
            self._pictures.append(key_image(self.readings, view, progress=report))

        return (_Step([], partial(draw, view)) for view in self.views)

    def key_images(self) -> Iterator[_Step]:
        for index, prefix in enumerate(self._prefixes):
            own = [place for place, view in enumerate(self.views) if view.reading == index]
            for number, place in enumerate(own, 1):
                yield _Step([f"{prefix}key-image-{number}.png"], partial(self._write_png, place))
            if own and self._is_dicom:
                yield _Step([f"{prefix}key-images"], partial(self._write_captures, index, own))

    def measurements(self) -> Iterator[_Step]:
        if not self._is_dicom and any(reading.regions for reading in self.readings):
            yield _Step([TABLE_FILE], self._write_table)
        for index, names in self._names.items():
            if files := measurement_files(self.readings[index]):
                entries = [self._prefixes[index] + name for name in files]
                yield _Step(entries, partial(write_measurements, self.readings[index], names))

    def maps(self, asked: Sequence[Request]) -> Iterator[_Step]:
        for index, prefix in enumerate(self._prefixes):
            for quantity, one in {one.quantity: one for one in asked}.items():
                yield _Step([prefix + quantity.file_stem + FORMATS[self.format]], partial(self._write_map, index, one))

    def write_report(self, path: Path, *, report: Report) -> None:
        drawn = list(zip(self.views, self._pictures, strict=True))
        page_of(summaries(self.readings, drawn, identifiers=self.identifiers, on_step=lambda: report(0))).save(path)

    def _write_png(self, place: int, path: Path, *, report: Report) -> None:
        picture, text = self._pictures[place], PngImagePlugin.PngInfo()
        text.add_itxt(DESCRIPTION, long_text(picture.info[DESCRIPTION]).replace("\r", ""))
        picture.save(path, pnginfo=text)

    def _write_captures(self, index: int, places: Sequence[int], folder: Path, *, report: Report) -> None:
        names, reading = self._names[index], self.readings[index]
        header = series_header(names, KEY_IMAGES, reading.provenance)
        sources = Sources(names.source, reading.measurement.grid)
        folder.mkdir()
        for number, place in enumerate(places, 1):
            picture, plane = self._pictures[place], self._planes[place]
            _, right, _, bottom = plane.letters
            secondary_capture(
                header,
                picture,
                number=number,
                orientation=(right, bottom),
                comment=picture.info[DESCRIPTION],
                sources=sources.of_slice(plane.index) if plane.axis == 0 else sources.frames,
            ).save_as(folder / f"{number:05d}.dcm", enforce_file_format=True)
            report(number / len(places))

    def _write_table(self, path: Path, *, report: Report) -> None:
        readings = self.readings if self.identifiers else without_identifiers(self.readings)
        rows: list[Row] = [
            {"Phase": reading.phase, "Reading": roi.readout.sentence} | roi.readout.row()
            for reading in readings
            for roi in reading.rois
        ]
        save_csv(rows, path)

    def _write_map(self, index: int, asked: Request, path: Path, *, report: Report) -> None:
        """One map at a time is in memory. Computing it counts as the first half of the step."""
        reading, quantity = self.readings[index], asked.quantity
        measurement = reading.measurement
        image = measurement.grid.blank_image(quantity.dtype)
        if quantity in measurement.volumes and not asked.parameters:
            voxels(image, writable=True)[:] = measurement.volumes[quantity]
        else:
            with closing(measurement.fill([(asked, voxels(image, writable=True))])) as slices:
                for done, _ in enumerate(slices, 1):
                    report(done / measurement.layout.count / 2)
        provenance = {key: value for key, value in reading.provenance.items() if key != "map_parameters"}
        write_map(
            path,
            image,
            quantity,
            provenance | record_of([asked]),
            self._names.get(index),
            format=self.format,
            report=lambda share: report((1 + share) / 2),
        )
