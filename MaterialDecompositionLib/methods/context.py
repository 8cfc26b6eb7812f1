"""context-net, which only measures: it gives the two channels without their noise."""

import numpy as np

from ..core.arrays import Floats
from ..core.filters import at_least, box_mean, in_blocks, ramp, to_even
from ..networks.inference import Network
from ..networks.inputs import NEIGHBOURS, context_channels, density_channels, scan_constants
from ..networks.stored import Weights
from ..physics.air import around_matter
from ..physics.materials import near_70_kev
from .channels import of_tissues
from .noise import GAS_HU, noise_covariance
from .overruled import overruled_variance
from .refitting import lost_contrast
from .slices import Channels, Densities, ScannedSlice, Solver

_LARGEST_LOG_SD = 4.0
_JUDGED_FROM_MG_ML, _JUDGED_UP_TO_MG_ML = (10.0, 20.0), (450.0, -100.0)
"""Ramps of HA, as (start, width)."""
_LOCAL_MEAN_PX = 9
_LESION_MM2 = np.pi * 10.0**2
_BLOCK_PX = 2
_AIR_MARGIN_BLOCKS, _BOX_STEP_BLOCKS = 6, 8
"""The network sees this much of the air around the body. The step is one at which it pools the same blocks."""


def solver(weights: Weights) -> Solver:
    """The function that measures a slice's channels. Weights from before 0.3.0 give densities, which it turns back."""
    network = Network(weights)

    def measure(scanned: ScannedSlice) -> Channels:
        own, beside = scanned.halved_beside(0), [scanned.halved_beside(offset) for offset in NEIGHBOURS]
        quiet_hu = near_70_kev(own)
        blocks = around_matter(quiet_hu, _AIR_MARGIN_BLOCKS, _BOX_STEP_BLOCKS)
        box = [slice(span.start * _BLOCK_PX, span.stop * _BLOCK_PX) for span in blocks]
        channels = context_channels(to_even(scanned.equivalents)[:, *box], [one[:, *blocks] for one in beside])
        constants = scan_constants(scanned.noise, scanned.pixel_mm)
        outputs = network(channels, constants)
        _refit(outputs, own[0, *blocks], constants)
        least_sd = _least_sd([own, *beside], scanned.pixel_mm)
        removed = own[0, *blocks] - outputs[:4].mean(axis=0)
        overruled = overruled_variance(removed, quiet_hu[blocks] > GAS_HU, _BLOCK_PX * scanned.pixel_mm)
        iodine_sd = np.sqrt(at_least(_sd(outputs[8]), least_sd) ** 2 + overruled)

        pixels = np.empty((3, _BLOCK_PX * own.shape[1], _BLOCK_PX * own.shape[2]), np.float32)
        pixels[0], pixels[1], pixels[2] = 0, _local_means(quiet_hu), least_sd
        in_box = pixels[:, *box]
        for place, (row, column) in enumerate(np.ndindex(2, 2)):
            in_box[:2, row::2, column::2] = outputs[place:8:4]
            in_box[2, row::2, column::2] = iodine_sd
        _, height, width = scanned.equivalents.shape
        return Channels(pixels[:2, :height, :width], pixels[2, :height, :width])

    def measure_by_densities(scanned: ScannedSlice) -> Channels:
        slices = scanned.equivalents, scanned.beside(-1), scanned.beside(1)
        outputs = network(density_channels(*slices, pixel_mm=scanned.pixel_mm, ha_water_hu=scanned.ha_equivalent[1]))
        densities = Densities(*outputs[:3].clip(min=0))
        channels = of_tissues(densities, scanned.ha_equivalent)
        # What such a network calls light bone it has judged by shape, so there the pair's own local means stand.
        judged = ramp(densities.ha, *_JUDGED_FROM_MG_ML) * ramp(densities.ha, *_JUDGED_UP_TO_MG_ML)
        weight = judged / np.maximum(box_mean(judged, _LOCAL_MEAN_PX), 1 / _LOCAL_MEAN_PX**2)
        channels += [weight * box_mean(judged * miss, _LOCAL_MEAN_PX) for miss in scanned.equivalents - channels]
        return Channels(channels, _sd(outputs[3]))

    return measure_by_densities if weights.network == "density-net" else measure


def _refit(outputs: Floats, scanned_iodine: Floats, constants: Floats) -> None:
    """Give the network's blocks the iodine that it averaged away. Their quietest image is sharp already, and stays."""
    pixel_sd, _, quiet_weight, pixel_mm = constants.tolist()
    lost = lost_contrast(outputs[:4].mean(axis=0), scanned_iodine, pixel_sd, pixel_mm, _BLOCK_PX)
    outputs[:4] += lost
    outputs[4:8] -= quiet_weight * lost


def _local_means(halved_hu: Floats) -> Floats:
    """At full size, for the air that the network does not see. Foam, which is nearly as light, keeps its own level."""
    side_px, (rows, columns) = _BOX_STEP_BLOCKS * _BLOCK_PX, np.multiply(halved_hu.shape, _BLOCK_PX)
    return in_blocks(halved_hu, _BOX_STEP_BLOCKS).repeat(side_px, axis=1).repeat(side_px, axis=0)[:rows, :columns]


def _sd(log_sd: Floats) -> Floats:
    return np.exp(log_sd.clip(-np.inf, _LARGEST_LOG_SD))


def _least_sd(halved: list[Floats], pixel_mm: float) -> float:
    """The noise of the pair's own mean over a lesion of 20 mm, in these slices at half their resolution.

    A lesion that noise hides is averaged with its surroundings, and the network cannot know that it was.
    """
    block_sd = np.sqrt(noise_covariance(sum(halved[1:], halved[0]), block_px=_BLOCK_PX)[0, 0]) / len(halved)
    return float(block_sd * 2 * _BLOCK_PX * pixel_mm / np.sqrt(_LESION_MM2))
