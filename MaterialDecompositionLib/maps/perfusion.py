"""Iodine as a measure of blood supply: in aerated lung, and as the extracellular volume."""

from ..core.arrays import Floats
from ..core.errors import DecompositionError
from ..core.filters import box_mean, dilate, erode
from ..core.quantities import ECV, Quantity
from .measured import MeasuredSlice
from .surroundings import Flag, has

_LUNG_HU = (-975.0, -500.0)
_THINNEST_LUNG_PX = 5
"""The blurred rim of skin and of bowel gas passes through lung's CT numbers, but is thinner."""
_HAEMATOCRIT = (0.1, 0.75)
_LEAST_BLOOD_MG_ML = 0.5


def lung_perfusion(measured: MeasuredSlice) -> Floats:
    """Iodine in mg/mL of lung, air included. It is 0 outside aerated lung, and so in the larger vessels too."""
    water_hu = box_mean(measured.reading.channels[1], 3)
    is_aerated = (water_hu > _LUNG_HU[0]) & (water_hu < _LUNG_HU[1]) & ~has(measured.flags, Flag.OUTSIDE_BODY)
    return iodine_with_bone(measured) * (
        is_aerated & dilate(erode(is_aerated, _THINNEST_LUNG_PX), _THINNEST_LUNG_PX + 2)
    )


def iodine_with_bone(measured: MeasuredSlice) -> Floats:
    """Iodine in mg/mL with no mineral taken out, so that bone and plaque show as iodine too."""
    return measured.reading.solutes


def extracellular_volume(measured: MeasuredSlice, *, blood_iodine: float, haematocrit: float) -> Floats:
    """The extracellular volume in per cent. At equilibrium, that space holds as much iodine as plasma does."""
    return measured.reading.iodine * (100 * (1 - haematocrit) / blood_iodine)


def checked_ecv(blood_iodine: float, haematocrit: float) -> Quantity:
    """The map's quantity, or an error if these values cannot be a patient's."""
    if not _HAEMATOCRIT[0] <= haematocrit <= _HAEMATOCRIT[1]:
        raise DecompositionError(f"A haematocrit of {haematocrit:g} cannot be right; give it as a fraction, like 0.42.")
    if not _LEAST_BLOOD_MG_ML <= blood_iodine < float("inf"):
        raise DecompositionError(
            f"The blood holds {blood_iodine:.2g} mg/mL of iodine; "
            f"the extracellular volume needs at least {_LEAST_BLOOD_MG_ML:g}."
        )
    return ECV
