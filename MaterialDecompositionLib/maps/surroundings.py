"""What lies around a voxel, where that decides how its two channels are read."""

import enum

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import box_mean, dilate, enclosed, erode
from ..core.separable import resized
from ..pair.channel_volume import ChannelVolume
from ..physics.materials import near_70_kev


class Flag(enum.IntEnum):
    """The bits of a voxel's flags. Scenes store them."""

    NO_DATA = 1
    MOVED = 2
    NEAR_GAS = 4
    """Tissue that holds a little gas is as light as fat, and must not be given fat's baseline."""
    OUTSIDE_BODY = 8
    """The table and the head holder."""
    BESIDE_MINERAL = 16
    """Part of the voxel may be the bone or calcification that lies next to it, or in the next slice."""


# In HU at 70 keV, and in coarse pixels of 2 mm.
_GAS_HU = -220
_GAS_REACH_PX, _GAS_REACH_BESIDE_PX = 5, 3
_SOLID_HU = -400
_THINNEST_BODY_PX = 5
_SKIN_REACH_PX = 9
_AIR_HU, _AIR_REACH_PX, _AIR_SHARE = -940, 11, 0.15
_GAS_REACH_MM = 3.0
_MINERAL_WATER_HU, _MINERAL_MG_ML = 130, 4
"""In both channels, about 200 mg/mL of HA. Contrast agent stays below the first, and plastic below the second."""
_MINERAL_REACH_PX, _MINERAL_REACH_MM = 3, 1.5


def flags_of(volume: ChannelVolume, index: int) -> Array:
    """Each voxel's `Flag`s as uint8, except for `MOVED`, which the alignment sets."""
    slice_mm = volume.layout.slice_mm
    # The neighbours of a thick slice are too far away for their gas to count.
    step = max(round(_GAS_REACH_MM / slice_mm), 1) if slice_mm < 2 * _GAS_REACH_MM else 0
    own, *beside = map(near_70_kev, volume.coarse_around(index, (0, -step, step)))
    near_gas = dilate(own < _GAS_HU, _GAS_REACH_PX) | dilate(np.minimum(*beside) < _GAS_HU, _GAS_REACH_BESIDE_PX)
    coarse = near_gas * np.uint8(Flag.NEAR_GAS) | _outside_body(own) * np.uint8(Flag.OUTSIDE_BODY)
    step = max(round(_MINERAL_REACH_MM / slice_mm), 1)
    nearest = volume.coarse_around(index, (0, -step, step))
    mineral = np.logical_or.reduce(
        [(water > _MINERAL_WATER_HU) & (iodine > _MINERAL_MG_ML) for iodine, water in nearest]
    )
    coarse |= dilate(mineral, _MINERAL_REACH_PX) * np.uint8(Flag.BESIDE_MINERAL)
    return resized(coarse, volume.shape) | volume.read(index).lacking * np.uint8(Flag.NO_DATA)


def has(flags: Array, *wanted: Flag) -> Mask:
    """Where any of these flags is set."""
    return flags & np.uint8(sum(wanted)) != 0


def _outside_body(hu: Floats) -> Mask:
    """Thin things in the open air: not near anything thick, and not between two thick things, as a lung is."""
    thick = erode(hu > _SOLID_HU, _THINNEST_BODY_PX)
    if not thick.any():
        return thick
    body = dilate(thick, _SKIN_REACH_PX) | enclosed(thick)
    return ~body & (box_mean((hu < _AIR_HU).astype(np.float32), _AIR_REACH_PX) > _AIR_SHARE)
