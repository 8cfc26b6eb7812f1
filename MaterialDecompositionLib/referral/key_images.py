"""Key images: one plane of a map with its ROIs, scales and labels, and nothing that identifies the patient."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.arrays import Array, Floats, Mask, Pair
from ..core.errors import DecompositionError
from ..core.quantities import IODINE, MIXED, VALID, VIRTUAL_NON_CONTRAST, Quantity
from ..export.progress import Report
from ..maps.table import Request, request
from ..reporting.overlay import OVERLAY_FROM_MG_ML, overlay_colours
from .anonymous import without_identifiers
from .canvas import VIEW_PX, Canvas, Entry
from .planes import Plane, Viewport, axis_across
from .reading import PhaseReading, Roi

MOST_DEFAULT_VIEWS = 6
"""As many as a page holds. An exam with more phases still gets one for each."""
DESCRIPTION = "Description"
"""The entry of a key image's `info` that says in words what it shows, with the ROIs' names in full."""
NOTES = "Notes"
"""The entry with the sentences that explain its colours and its hatching."""

_MOST_OUTLINED = 8
_WELL_CUT = 0.5
"""A plane shows an ROI well if it cuts at least this share of the ROI's widest section."""
_BODY_HU, _BODY_MARGIN = -500, 1.15
_THINNEST_BODY_PX = 3
"""The table and the sheets are thinner."""
_SMALLEST_VIEW_MM = 10.0
_HATCH_EVERY_PX, _HATCH_PX, _HATCH_COLOUR = 10, 2, (0.55, 0.7, 0.8)
_LEAST_TILT_DEGREES = 1.0
_TISSUE_HU = 40.0
"""The colour scale shows the overlay as it looks over this."""


@dataclass(frozen=True)
class KeyView:
    """What one key image shows.

    `reading` is an index into the readings, and `request` the map. `centre_lps` is a point in patient coordinates, in
    mm, that the `plane` passes through. `window` is the map's range, and `ct_window` that of the mixed image under an
    overlay, whose `opacity` lies between 0 and 1. `height_mm` is the height of the field of view.
    """

    reading: int
    """An index into the readings."""
    request: Request
    """The map, as `request("iodine")` gives it. One with the colours of iodine is laid over the mixed image."""
    centre_lps: tuple[float, float, float]
    plane: str = "Axial"
    """Or "Coronal" or "Sagittal"."""
    window: Pair | None = None
    """The map's, as (low, high)."""
    ct_window: Pair | None = None
    """That of the mixed image under an overlay."""
    opacity: float = 0.6
    height_mm: float | None = None
    """Of the field of view around the centre. None fits the body."""

    def __post_init__(self) -> None:
        for window in filter(None, (self.window, self.ct_window)):
            if not -np.inf < window[0] < window[1] < np.inf:
                raise DecompositionError(f"A window runs from a lower value to a higher one, unlike {window}.")
        if not 0 <= self.opacity <= 1:
            raise DecompositionError(f"An opacity lies between 0 and 1, unlike {self.opacity:g}.")
        if self.height_mm is not None and not 0 < self.height_mm < np.inf:
            raise DecompositionError(f"A field of view cannot be {self.height_mm:g} mm high.")

    @property
    def is_overlay(self) -> bool:
        """Whether the map is laid over the mixed image."""
        return self.request.quantity.colours == "iodine"


def key_image(readings: Sequence[PhaseReading], view: KeyView, *, progress: Report = lambda share: None) -> Image.Image:
    """Return one `view` of the `readings` as an RGB picture, 1024 pixels wide.

    `progress` gets the share that is done, and stops the work by raising.
    """
    plane = plane_of(readings, view)
    reading, quantity = without_identifiers(readings)[view.reading], view.request.quantity
    asked = [view.request, request(MIXED.key), request(VALID.key)]
    values, ct_hu, valid = plane.values(reading.measurement, asked, progress)
    cuts = [(roi, cut) for roi in reading.rois if roi.is_placed and (cut := plane.cut(roi.region)).any()]
    viewport = _viewport(plane, view, ct_hu, [cut for _, cut in cuts])

    colours = _coloured(
        view, viewport.sample(values, outside=quantity.blank), viewport.sample(ct_hu, outside=MIXED.blank)
    )
    distrusted = viewport.covered(_distrusted(valid > 0, ct_hu))
    colours[distrusted & (np.indices(distrusted.shape).sum(axis=0) % _HATCH_EVERY_PX < _HATCH_PX)] = _HATCH_COLOUR

    nearest_first = sorted(cuts, key=lambda one: _remoteness(plane, view, one[1]))
    visible = ((roi, covered) for roi, cut in nearest_first if (covered := viewport.covered(cut)).any())
    outlined = sorted(itertools.islice(visible, _MOST_OUTLINED), key=lambda one: one[0].number)
    entries = [Entry(roi, _reading(roi, quantity)) for roi, _ in outlined]
    notes = _notes(view, is_hatched=bool(distrusted.any()), has_more_rois=next(visible, None) is not None)

    canvas = Canvas(_bytes(colours), entries, [*notes, _made_by(reading)])
    title = ", ".join(filter(None, (quantity.label, reading.phase)))
    place = _place(plane, view)
    canvas.heading(title, place)
    for roi, covered in outlined:
        canvas.outline(covered, roi.colour)
    for roi, covered in outlined:
        canvas.tag(covered, roi)
    canvas.letters(*plane.letters)
    canvas.ruler(viewport.pixel_mm)
    window = view.window or quantity.window
    ramp = np.linspace(window[1], window[0], 256)[:, None]
    canvas.colour_scale(_bytes(_coloured(view, ramp, np.full_like(ramp, _TISSUE_HU))), window, quantity.unit)
    lines = [f"{title}; {place}", *(f"{roi.number} {roi.readout.sentence}" for roi, _ in outlined)]
    canvas.image.info |= {DESCRIPTION: "\n".join(lines), NOTES: notes}
    return canvas.image


def plane_of(readings: Sequence[PhaseReading], view: KeyView) -> Plane:
    """Return the layer of voxels that a view shows. Refuses a view that the readings cannot give."""
    if not 0 <= view.reading < len(readings):
        raise DecompositionError(f"A key image names reading {view.reading}, and there are {len(readings)}.")
    require_map(readings[view.reading], view.request)
    return Plane.through(readings[view.reading].measurement.grid, view.plane, view.centre_lps)


def require_map(reading: PhaseReading, asked: Request) -> None:
    """Refuse a map that the reading's result cannot give."""
    if not reading.measurement.offers(asked):
        raise DecompositionError(
            f"This result of {reading.measurement.method.label} has no map {asked.quantity.file_stem}."
        )


def default_key_views(readings: Sequence[PhaseReading]) -> list[KeyView]:
    """Return the axial iodine overlay through each ROI, or through the middle of a phase that has none.

    ROIs that one slice shows well share it. The phases take turns until there are `MOST_DEFAULT_VIEWS`.
    """
    each = [[(index, centre) for centre in _centres(reading)] for index, reading in enumerate(readings)]
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*each)))
    chosen = sorted(itertools.islice(in_turn, max(MOST_DEFAULT_VIEWS, len(readings))), key=lambda one: one[0])
    return [KeyView(index, request(IODINE.key), (x, y, z)) for index, (x, y, z) in chosen]


def _centres(reading: PhaseReading) -> Iterator[list[float]]:
    """The reference ROI comes last, since it is no finding."""
    grid, shown = reading.measurement.grid, list[int]()
    axis = axis_across(grid, "Axial")
    for roi in sorted((roi for roi in reading.rois if roi.is_placed), key=lambda roi: roi.is_reference):
        layers, first = np.moveaxis(roi.region.mask, axis, 0), np.array([part.start for part in roi.region.box])
        areas = np.count_nonzero(layers, axis=(1, 2))
        if set(shown).isdisjoint(first[axis] + np.flatnonzero(areas >= _WELL_CUT * areas.max())):
            widest = np.flatnonzero(areas == areas.max())
            layer = widest[len(widest) // 2]
            shown.append(first[axis] + layer)
            yield grid.points((first + np.insert(np.argwhere(layers[layer]).mean(axis=0), axis, layer))[::-1]).tolist()
        if len(shown) == MOST_DEFAULT_VIEWS:
            return
    if not shown:
        yield grid.points(np.array(grid.size) // 2).tolist()


def _viewport(plane: Plane, view: KeyView, ct_hu: Array, rois: Sequence[Mask]) -> Viewport:
    if view.height_mm is not None:
        return Viewport(plane, VIEW_PX, plane.directions @ view.centre_lps, view.height_mm / VIEW_PX[1])
    body = ndimage.binary_opening(ct_hu > _BODY_HU, iterations=_THINNEST_BODY_PX)
    places = plane.places(np.argwhere(np.any([body, *rois], axis=0) if body.any() else np.ones_like(body)))
    extent_mm = np.maximum(np.ptp(places, axis=0), _SMALLEST_VIEW_MM) * _BODY_MARGIN
    return Viewport(plane, VIEW_PX, (places.min(axis=0) + places.max(axis=0)) / 2, float(max(extent_mm / VIEW_PX)))


def _coloured(view: KeyView, values: Floats, ct_hu: Floats) -> Floats:
    """RGB from 0 to 1."""
    window = view.window or view.request.quantity.window
    levels = np.interp(values, window, (0, 1))
    grey = np.interp(ct_hu, view.ct_window or MIXED.window, (0, 1)) if view.is_overlay else levels
    colours = np.repeat(grey[..., None], 3, axis=-1)
    if view.is_overlay:
        shown = values > _uncoloured_below(view)
        overlay = overlay_colours()[np.rint(255 * levels[shown]).astype(int)]
        colours[shown] += view.opacity * (overlay - colours[shown])
    return colours


def _uncoloured_below(view: KeyView) -> float:
    quantity = view.request.quantity
    return max((view.window or quantity.window)[0], OVERLAY_FROM_MG_ML if quantity.unit == IODINE.unit else 0)


def _distrusted(valid: Mask, ct_hu: Array) -> Mask:
    """The voxels that are not valid, but for the blank around the scanner's field of view."""
    return ~valid & ndimage.binary_fill_holes(valid | (ct_hu != MIXED.blank))


def _remoteness(plane: Plane, view: KeyView, cut: Mask) -> float:
    return float(np.linalg.norm(plane.places(np.argwhere(cut).mean(axis=0)) - plane.directions @ view.centre_lps))


def _reading(roi: Roi, shown: Quantity) -> str:
    if not roi.has_reading:
        return "no reading"
    readout, is_usual = roi.readout, shown in (MIXED, IODINE, VIRTUAL_NON_CONTRAST)
    # Beside another map, a bare CT number would pass for that map's.
    mixed = f"{'' if is_usual else 'mixed '}{readout.cell(MIXED).text} HU"
    iodine = f"iodine {readout.iodine.text} mg/mL"
    if shown in roi.quantities and not is_usual:
        return f"{roi.stated(shown)}, {mixed}, {iodine}"
    return f"{mixed}, VNC {readout.cell(VIRTUAL_NON_CONTRAST).text} HU, {iodine}"


def _place(plane: Plane, view: KeyView) -> str:
    tilt = f", tilted {plane.tilt_degrees:.0f}°" if plane.tilt_degrees >= _LEAST_TILT_DEGREES else ""
    return f"{plane.name}{tilt}, {plane.position(view.centre_lps)}"


def _notes(view: KeyView, *, is_hatched: bool, has_more_rois: bool) -> list[str]:
    notes = []
    if view.is_overlay:
        (low, high), quantity = view.ct_window or MIXED.window, view.request.quantity
        coloured = f"{quantity.label} is coloured from {_uncoloured_below(view):.3g} {quantity.unit}"
        notes.append(f"{coloured}, over the mixed image at {low:.0f} to {high:.0f} HU.")
    if is_hatched:
        notes.append("Hatched voxels cannot be trusted.")
    if has_more_rois:
        notes.append(f"Only the {_MOST_OUTLINED} ROIs nearest to the centre are outlined.")
    return notes


def _made_by(reading: PhaseReading) -> str:
    outdated = " of an earlier release, which could erase iodine" if reading.measurement.is_outdated else ""
    return f"{reading.measurement.method.label}{outdated}. Research software, not a medical device."


def _bytes(colours: Floats) -> Array:
    return np.rint(255 * colours).astype(np.uint8)
