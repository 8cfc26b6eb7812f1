"""The maps that a measured slice holds as they are."""

from ..core.arrays import Floats, Mask
from ..physics import materials
from .measured import MeasuredSlice


def ha(measured: MeasuredSlice) -> Floats:
    """In mg/mL."""
    return measured.densities.ha


def iodine(measured: MeasuredSlice) -> Floats:
    """In mg/mL."""
    return measured.densities.iodine


def soft_tissue(measured: MeasuredSlice) -> Floats:
    """In mg/mL, water, blood and fat together."""
    return measured.densities.soft_tissue


def mass_conservation(measured: MeasuredSlice) -> Floats:
    """1 where the three materials fill the voxel."""
    densities = measured.densities
    return materials.mass_conservation(densities.ha, densities.iodine, densities.soft_tissue)


def other_iodine(measured: MeasuredSlice) -> Floats:
    """In mg/mL, what the voxel holds if the choice between iodine and mineral went the other way."""
    return measured.reading.other_iodine


def bone(measured: MeasuredSlice) -> Mask:
    """The skeleton with its marrow."""
    return measured.skeleton


def iodine_equivalent(measured: MeasuredSlice) -> Floats:
    """In mg/mL, with nothing taken off for tissue or mineral."""
    return measured.channels[0]


def water_equivalent(measured: MeasuredSlice) -> Floats:
    """In HU, what is left of the pair without its iodine equivalent."""
    return measured.channels[1]
