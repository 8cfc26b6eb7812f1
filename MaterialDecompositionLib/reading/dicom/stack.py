"""Stacks a DICOM series into a volume in HU, at its patient coordinates."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import FileMetaDataset
from pydicom.pixels.utils import pixel_array
from pydicom.uid import MultiFrameGrayscaleWordSecondaryCaptureImageStorage

from ...core.arrays import Array, Floats
from ...core.errors import DecompositionError, SeriesError
from ...core.grid import Grid, voxels
from ...core.limits import require_room
from ...physics.materials import AIR_HU
from ..coverage import NO_DATA_HU, out_of_range
from .files import read_dataset
from .header import Header
from .passes import Frame
from .series import Series

# As a share of the slice spacing. Headers round positions, some to a tenth of a millimetre.
_POSITION_TOLERANCE = 0.1
_SAME_POSITION_MM = 1e-3
_PIXEL_SIZE_TOLERANCE = 1e-3
"""The share by which the pixel size may differ between slices."""
_MOST_SIDEWAYS_PX = 0.5
"""How far a slice may lie from the line between the first and the last."""
_NEGLIGIBLE_SHARE = 0.001
"""Of a slice's spacing. An interpolated slice this near to a real one takes nothing from the next."""
_SHORTEST_PROTOCOL_RUN = 3
"""Fewer gaps of one width than this may be what lost slices have left."""
_WIDEST_LONE_GAP = 4
"""In spacings beside it. A wider one is a hole, even if it is no whole multiple of them."""
_LEAST_MULTIPLE = 1.5
"""A gap has to be more than this many spacings wide to have room for a lost slice."""
_MOST_CHANGES_IN_A_ROW = 3
"""Of the spacing. A protocol changes it once or twice, and interleaved passes change it at every slice."""
_UNCOVERED = 1.5
"""Slices further apart than this many thicknesses leave anatomy out."""

_LOWEST_SATURATION_HU = 2000
"""A file's largest value counts as saturated only if it lies above this."""
_LARGEST_INT16 = 32767


def stack(series: Series) -> sitk.Image:
    """Return the series as a volume in HU, whose slices ascend along their normal.

    Gantry tilt shears the grid, and uneven spacing is interpolated.
    """
    if series.damaged:
        raise DecompositionError(f"{series.damaged[0]} is truncated or damaged.")
    frames, grid, places = layout(series)
    require_room(grid.size, input_bytes_per_voxel=4)
    even = len(frames) == grid.size[2] and np.abs(places - np.arange(len(places))).max() <= _POSITION_TOLERANCE
    whole = even and all(_fits_int16(frame.header) for frame in frames)
    image = grid.new_image(sitk.sitkInt16 if whole else sitk.sitkFloat32)
    volume = voxels(image, writable=True)
    reader = _PixelReader()
    if even:
        for target, frame in zip(volume, frames, strict=True):
            target[:] = reader.hounsfield(frame)
        return image
    above = reader.hounsfield(frames[0])
    for frame, start, end in zip(frames[1:], places, places[1:], strict=False):
        below, above = above, reader.hounsfield(frame)
        last = len(volume) - 1 if frame is frames[-1] else int(end)
        for index in range(int(np.ceil(start - _NEGLIGIBLE_SHARE)), last + 1):
            share = np.clip((index - start) / (end - start), 0, 1)
            uses_below, uses_above = share < 1 - _NEGLIGIBLE_SHARE, share > _NEGLIGIBLE_SHARE
            lacking = (out_of_range(below) & uses_below) | (out_of_range(above) & uses_above)
            volume[index] = np.where(lacking, NO_DATA_HU, (1 - share) * below + share * above)
    return image


def layout(series: Series) -> tuple[list[Frame], Grid, Floats]:
    """Return the frames in order, an even grid, and each frame's place on it."""
    header = series.header
    for frame in series.frames:
        for keyword, count in (("ImagePositionPatient", 3), ("ImageOrientationPatient", 6), ("PixelSpacing", 2)):
            if np.size(frame.header.get(keyword, ())) != count:
                raise DecompositionError(f"{frame.path} has no {keyword}, so its position in the patient is unknown.")
    across, down = np.array(header.get("ImageOrientationPatient"), float).reshape(2, 3)
    normal = np.cross(across, down)
    frames = sorted(series.frames, key=lambda frame: float(normal @ frame.position))
    positions = np.array([frame.position for frame in frames])
    heights = (positions - positions[0]) @ normal
    row_mm, column_mm = map(float, header.get("PixelSpacing"))
    if min(row_mm, column_mm, float(np.linalg.norm(normal))) <= 0:
        raise DecompositionError(f"{frames[0].path} has a pixel spacing or orientation of zero.")
    pixel_sizes = (frame.header.get("PixelSpacing") for frame in frames)
    if not all(np.allclose(one, (row_mm, column_mm), rtol=_PIXEL_SIZE_TOLERANCE) for one in pixel_sizes):
        raise SeriesError("The pixel size changes within {series}.", series.name)
    count, step = 1, normal * (abs(float(header.get("SliceThickness", 0))) or 1)
    if len(frames) > 1:
        spacing = _spacing(np.diff(heights), series.name, frames)
        count, step = round(heights[-1] / spacing) + 1, (positions[-1] - positions[0]) * (spacing / heights[-1])
    size = (int(header.get("Columns")), int(header.get("Rows")), count)
    grid = Grid.from_steps(size, positions[0], np.column_stack([across * column_mm, down * row_mm, step]))
    indices = grid.indices(positions)
    if np.abs(indices[:, :2]).max() > _MOST_SIDEWAYS_PX:
        raise SeriesError("The slices of {series} do not lie along one line.", series.name)
    return frames, grid, indices[:, 2]


def _spacing(gaps: Floats, name: str, frames: list[Frame]) -> float:
    """The finest that the series keeps up."""
    if gaps.min() < _SAME_POSITION_MM:
        raise SeriesError("{series} has two slices at one position, and no tag tells them apart.", name)
    # A protocol keeps a spacing for several slices, whereas a lost slice leaves a lone, larger gap.
    alike = np.abs(np.diff(gaps)) <= 2 * _POSITION_TOLERANCE * np.minimum(gaps[1:], gaps[:-1])
    runs = np.split(np.arange(len(gaps)), np.flatnonzero(~alike) + 1)
    spacings = [float(gaps[run].mean()) for run in runs]
    changes_in_a_row = (len(list(row)) for length, row in itertools.groupby(map(len, runs)) if length == 1)
    if max(changes_in_a_row, default=0) > _MOST_CHANGES_IN_A_ROW:
        raise SeriesError(
            "The spacing of {series} changes from slice to slice: it has a slice missing, or interleaves two passes.",
            name,
        )
    for number, (run, spacing) in enumerate(zip(runs, spacings, strict=True)):
        beside = [spacings[other] for other in (number - 1, number + 1) if 0 <= other < len(runs)]
        multiple = spacing / max(beside, default=spacing)
        is_lone = len(run) < _SHORTEST_PROTOCOL_RUN and (multiple > _WIDEST_LONE_GAP or _is_whole_multiple(multiple))
        finer = runs[spacings.index(min(beside, default=spacing))]
        if is_lone or (_is_whole_multiple(spacing / gaps[finer].mean()) and _skips_slices(frames, gaps, run, finer)):
            raise SeriesError(
                f"{{series}} has a slice missing: there is a gap of {spacing:.4g} mm after z = "
                f"{frames[run[0]].position[2]:.1f} mm, where the spacing is {min(beside):.4g} mm.",
                name,
            )
    finest = min([spacing for run, spacing in zip(runs, spacings, strict=True) if len(run) > 1] or spacings)
    return min(finest, float(gaps.mean()))


def _is_whole_multiple(multiple: float) -> bool:
    return multiple > _LEAST_MULTIPLE and abs(multiple - round(multiple)) < _POSITION_TOLERANCE


def _skips_slices(frames: list[Frame], gaps: Floats, wide: Array, fine: Array) -> bool:
    """Whether a run of wide gaps lacks slices. A protocol that widens its spacing numbers on, and thickens them."""

    def number_step(run: Array) -> int:
        first, second = (int(frames[index].header.get("InstanceNumber", 0)) for index in (run[0], run[0] + 1))
        return abs(second - first) if first and second else 0

    def is_uncovered(run: Array) -> bool:
        thickness_mm = max(abs(float(frames[index].header.get("SliceThickness", 0))) for index in (run[0], run[-1] + 1))
        return bool(gaps[run].mean() > _UNCOVERED * thickness_mm)

    return number_step(wide) > number_step(fine) > 0 or (is_uncovered(wide) and not is_uncovered(fine))


def _rescale(header: Header) -> tuple[float, float]:
    return float(header.get("RescaleSlope", 1)), float(header.get("RescaleIntercept", 0))


def _fits_int16(header: Header) -> bool:
    """Whole HU are held in half the memory; `hounsfield` keeps them within its range."""
    return all(value.is_integer() for value in _rescale(header))


class _PixelReader:
    """Decodes frames, holding on to the other frames of a file that has to be read whole."""

    def __init__(self) -> None:
        self._decoded: tuple[object, Array] = (None, np.empty(0))

    def hounsfield(self, frame: Frame) -> Floats:
        """Padding, and the largest value that the file can store, come back as `NO_DATA_HU`."""
        header = frame.header
        try:
            stored = self._stored(frame)
        except (RuntimeError, ValueError, KeyError, EOFError, AttributeError) as error:
            raise DecompositionError(f"{frame.path} is truncated or damaged: its pixels cannot be decoded.") from error
        slope, intercept = _rescale(header)
        hu: Floats = stored * np.float32(slope)
        hu += np.float32(intercept)
        if (padding := header.get("PixelPaddingValue")) is not None:
            signed = bool(header.get("PixelRepresentation"))
            ends = np.array([padding, header.get("PixelPaddingRangeLimit", padding)]).astype("i2" if signed else "u2")
            if ends.max() * slope + intercept < AIR_HU:
                np.putmask(hu, (stored >= ends.min()) & (stored <= ends.max()), NO_DATA_HU)
        ceiling = 2 ** (int(header.get("BitsStored")) - int(header.get("PixelRepresentation"))) - 1
        if hu.min() < -_LARGEST_INT16 - 1 or hu.max() >= min(ceiling * slope + intercept, _LARGEST_INT16):
            saturated = (stored >= ceiling) & (hu > _LOWEST_SATURATION_HU)
            np.putmask(hu, saturated | (np.abs(hu) > _LARGEST_INT16), NO_DATA_HU)
        return hu

    def _stored(self, frame: Frame) -> Array:
        dataset = frame.header.dataset
        syntax = dataset.file_meta.TransferSyntaxUID
        if dataset.preamble and not (syntax.is_compressed or syntax.is_deflated):
            return pixel_array(frame.path, index=frame.index)
        if self._decoded[0] != frame.path:
            pixels = _decompress(frame) if syntax.is_compressed else pixel_array(read_dataset(frame.path))
            self._decoded = (frame.path, pixels.reshape(-1, *pixels.shape[-2:]))
        stored: Array = self._decoded[1][frame.index]
        return stored


def _decompress(frame: Frame) -> Array:
    """SimpleITK has every codec, where pydicom in Slicer lacks lossless JPEG.

    It would apply one rescale to all frames, so it is handed a copy with the pixel attributes alone.
    """
    source = read_dataset(frame.path)
    bare = source.group_dataset(0x0028)
    for keyword in ("RescaleSlope", "RescaleIntercept"):
        bare.pop(keyword, None)
    bare.add(source["PixelData"])
    bare.SOPClassUID, bare.SOPInstanceUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "2.25.1"
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = source.file_meta.TransferSyntaxUID
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(Path(folder, "pixels.dcm"), imageIO="GDCMImageIO"))
