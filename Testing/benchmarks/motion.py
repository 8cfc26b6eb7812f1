"""Alignment and carrying, on a real chest with simulated energies, noise and breathing."""

import numpy as np
import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import Grid
from MaterialDecompositionLib.motion.carrying import Carrier
from MaterialDecompositionLib.pair.prepared import PreparedPair, read_pair
from MaterialDecompositionLib.research.evaluation.breathing import NOISE_HU, Body, still
from Testing.support.paths import DATA

from .common import STUDY, seconds, table


def scan(body, side, motion):
    size = (512, 512, STUDY)
    grid = Grid.from_steps(size, np.zeros(3), body.grid.steps * (np.array(body.grid.size) - 1) / size)
    coarse = body.scan(side, motion, seed=None)
    image = sitk.AdditiveGaussianNoise(grid.resample(coarse), NOISE_HU[side], seed=side + 1)
    image.SetMetaData("0008|103e", coarse.GetMetaData("0008|103e"))
    return image


def rows():
    body = Body.load(DATA / "patients", "chest-arterial-lidc-0001")
    low, high, moved = scan(body, 0, still), scan(body, 1, still), scan(body, 1, body.breathing(10, seed=1))
    yield "Checking a still pair", seconds(lambda: PreparedPair(*read_pair(low, high)), 1)
    yield "Correcting 10 mm of breathing", seconds(lambda: PreparedPair(*read_pair(low, moved)), 1)
    yield "The whole of `decompose`, with that", seconds(lambda: decompose(low, moved).iodine, 1)
    yield "Preparing to carry ROIs", seconds(lambda: Carrier(low, moved), 1)


def run():
    if DATA.is_dir():
        table(f"Motion on {STUDY} slices, in seconds", ["Step", "s"], rows())
