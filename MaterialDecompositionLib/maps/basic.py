"""The maps that a measured slice holds as they are."""

from ..core.arrays import Floats, Mask
from ..physics import materials
from .measured import MeasuredSlice


def ha(measured: MeasuredSlice) -> Floats:
    """Hydroxyapatite in mg/mL."""
    return measured.densities.ha


def iodine(measured: MeasuredSlice) -> Floats:
    """Iodine in mg/mL."""
    return measured.densities.iodine


def soft_tissue(measured: MeasuredSlice) -> Floats:
    """Water, blood and fat together, in mg/mL."""
    return measured.densities.soft_tissue


def mass_conservation(measured: MeasuredSlice) -> Floats:
    """1 where the three materials fill the voxel."""
    densities = measured.densities
    return materials.mass_conservation(densities.ha, densities.iodine, densities.soft_tissue)


def other_iodine(measured: MeasuredSlice) -> Floats:
    """The iodine in mg/mL that the voxel holds if the choice between iodine and mineral went the other way."""
    return measured.reading.other_iodine


def bone(measured: MeasuredSlice) -> Mask:
    """The skeleton with its marrow."""
    return measured.skeleton


def iodine_equivalent(measured: MeasuredSlice) -> Floats:
    """The iodine equivalent in mg/mL, with nothing taken off for tissue or mineral."""
    return measured.channels[0]


def water_equivalent(measured: MeasuredSlice) -> Floats:
    """What is left of the pair without its iodine equivalent, in HU."""
    return measured.channels[1]
