"""A small body that can be scanned on any grid after any motion."""

import numpy as np
import SimpleITK as sitk
from scipy import special

from MaterialDecompositionLib.core.grid import Grid
from Testing.support.painted import CALIBRATION

LOW_GRID = Grid((160, 144, 24), (-120, -108, -30), (1.5, 1.5, 2.5), (1, 0, 0, 0, 1, 0, 0, 0, 1))
BALLS = [
    ((-40, -20, 0), 22, "iodine", 10),
    ((35, 25, 8), 16, "ha", 500),
    ((30, -40, -10), 14, "ha", 300),
    ((-20, 45, -5), 17, "gas", 1),
]


def scan(energy, grid=LOW_GRID, move=lambda points: points, balls=BALLS):
    """An egg of water with balls in it, seen on any grid after any motion."""
    points = move(grid.all_points())

    def inside(depth_mm):
        return special.ndtr(depth_mm / 1.5)

    hu = 1000 * inside(85 * (1 - np.linalg.norm(points / (100, 80, 70), axis=-1))) - 1000
    slopes = {"iodine": CALIBRATION.iodine[energy], "ha": CALIBRATION.ha[energy], "gas": -1000}
    for centre, radius, material, amount in balls:
        hu += slopes[material] * amount * inside(radius - np.linalg.norm(points - centre, axis=-1))
    return grid.place(sitk.GetImageFromArray(np.float32(hu + np.random.default_rng(energy).normal(0, 10, hu.shape))))


def shifted(shift_mm, degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return lambda points: points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + shift_mm


def breathing(depth_mm):
    def move(points):
        bell = np.exp(-0.5 * (np.linalg.norm(points - (-10, -10, 0), axis=-1, keepdims=True) / 80) ** 2)
        return points + depth_mm * bell * (0.2, -0.5, 0.84)

    return move
