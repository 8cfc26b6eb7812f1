"""The bone mask: the skeleton with its marrow, in which two energies cannot tell iodine from mineral."""

from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..core.remembered import Remembered
from ..core.separable import resized
from ..methods.table import has_torch
from ..networks.inputs import BONE_OFFSETS_MM
from ..networks.stored import Weights, shipped_weights
from ..networks.table import ARCHITECTURES
from ..pair.channel_volume import COARSE_SLICES_KEPT, ChannelVolume
from ..physics.air import around_matter
from ..physics.materials import near_70_kev
from ..reading.scan import read_volume

NETWORK = "bone-net"
GIVEN = "given by the user"
"""What the provenance says of a mask that was not found, or that was edited."""
_LARGEST_MISS_MM = 5.0
"""A slice stands in for one that bone-net expects only if it lies this close to it."""
_AIR_MARGIN_PX = 4
"""The least air around the body that bone-net sees."""
_LOG_ODDS_KEPT = 6.0
"""Beyond this, certainty would only shift the outline when it is interpolated."""


class BoneFinder:
    """Finds any slice's part of the mask, from the slices up to 12 mm on either side."""

    def __init__(self, volume: ChannelVolume) -> None:
        self._volume = volume
        key_mm = volume.key_step * volume.layout.slice_mm
        keys = [round(offset_mm / key_mm) for offset_mm in BONE_OFFSETS_MM]
        self._offsets = [
            key * volume.key_step if abs(key * key_mm - offset_mm) <= _LARGEST_MISS_MM else 0
            for key, offset_mm in zip(keys, BONE_OFFSETS_MM, strict=True)
        ]
        self._known = Remembered[Floats](COARSE_SLICES_KEPT)

    def mask(self, index: int) -> Mask:
        """Where the skeleton is, at the slice's full size."""
        log_odds = self._volume.between_keys(index, self._log_odds, self._known)
        if log_odds.max() <= 0:
            return np.zeros(self._volume.shape, bool)
        return resized(log_odds, self._volume.shape) > 0

    def _log_odds(self, index: int) -> Floats:
        return log_odds_of_bone(self._volume.coarse_around(index, self._offsets))


def log_odds_of_bone(coarse_slices: list[Floats]) -> Floats:
    """Each pixel's log odds of being bone, in the middle one of the slices at `BONE_OFFSETS_MM`."""
    middle = near_70_kev(coarse_slices[len(coarse_slices) // 2])
    box = around_matter(middle, _AIR_MARGIN_PX, ARCHITECTURES[NETWORK].multiple_px)
    log_odds = np.full_like(middle, -_LOG_ODDS_KEPT)
    log_odds[box] = _network(has_torch())(np.concatenate([one[:, *box] for one in coarse_slices]))[0]
    return log_odds.clip(-_LOG_ODDS_KEPT, _LOG_ODDS_KEPT, out=log_odds)


@cache
def fingerprint() -> str:
    """The hash that names bone-net's weights in a result's provenance."""
    return _weights().fingerprint


@cache
def _weights() -> Weights:
    return Weights.load(shipped_weights(NETWORK))


@cache
def _network(with_torch: bool) -> Callable[[Floats], Floats]:
    if with_torch:
        from ..networks.inference import Network

        return Network(_weights())
    from ..networks.without_torch import NumpyBoneNet

    return NumpyBoneNet(_weights())


def read_bone(source: sitk.Image | str | PathLike[str], grid: Grid) -> sitk.Image:
    """A user's mask on this grid: 1 wherever a label map, or any segment of a .seg.nrrd, is not 0."""
    if not isinstance(source, sitk.Image):
        if not Path(source).is_file():
            raise DecompositionError(f"The bone mask {source} does not exist.")
        source = read_volume(Path(source))
    if source.GetDimension() == 2:
        source = sitk.JoinSeries(source)
    if source.GetDimension() != 3:
        raise DecompositionError("The bone mask is not a volume.")
    own = Grid.of(source)
    layers = voxels(source).reshape(*own.size[::-1], -1)
    if layers.min() < 0 or (layers.dtype.kind == "f" and any((one % 1 != 0).any() for one in layers)):
        raise DecompositionError("The bone mask is not a label map: it holds a range of values, like a scan.")
    labelled = layers.any(axis=-1)
    mask = grid.resample(
        own.place(sitk.GetImageFromArray(labelled.view(np.uint8))), interpolator=sitk.sitkNearestNeighbor
    )
    if labelled.any() and not voxels(mask).any():
        raise DecompositionError("The bone mask lies wholly outside the scan.")
    return mask
