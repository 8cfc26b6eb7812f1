"""Each method through the library, and right after it its peer, in the quickest of the ways to call that."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from crip.spec import teDecompRecon
from skimage.restoration import denoise_tv_chambolle

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.core.parallel import cores, in_parallel
from MaterialDecompositionLib.methods import tv_md
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.networks.build import has_fast_bfloat16, trained
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.physics.materials import PURE_HA, PURE_IODINE, PURE_WATER

from .common import ENERGIES, seconds, set_precision, table, volumes

CALIBRATION = Calibration.for_energies(*ENERGIES)
UNIFORM_TISSUE = np.s_[200:230, 240:270]
NETWORK_CASES = (("context-net", 96, "incept-net"), ("incept-net", 24, "incept-net"), ("u-net", 48, "u-net"))
"""Our method, its number of slices, and the network that its peer runs."""


def ours(method, slices):
    """Seconds a slice, from the two images to the three maps."""
    pair = volumes(slices)

    def three_maps():
        maps = decompose(*pair, method=method)
        return maps.ha, maps.iodine, maps.soft_tissue

    return seconds(three_maps) / slices


@cache
def exported(network):
    """The plain float32 network as an ONNX model, and one slice for it."""
    equivalents = CALIBRATION.equivalents(np.float32([voxels(image)[0] for image in volumes(1)]))[None]
    model = trained(Weights.load(shipped_weights(network)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        torch.onnx.export(model, (torch.from_numpy(equivalents),), path, external_data=False, verbose=False)
        return path.read_bytes(), equivalents


def onnx_runtime(network):
    """Seconds a slice: with its default threads, or with one slice on each core if that is quicker."""
    model, equivalents = exported(network)

    def timed(threads, slices_at_once):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        feeds = [{session.get_inputs()[0].name: equivalents}] * slices_at_once
        return seconds(lambda: list(in_parallel(lambda feed: session.run(None, feed), feeds)), 6) / slices_at_once

    return min(timed(threads=0, slices_at_once=1), timed(threads=1, slices_at_once=cores()))


def chambolle(**options):
    """Seconds for one slice's HA and iodine maps."""
    maps = decompose(*volumes(1), method="ls-md")
    images = [voxels(image)[0].copy() for image in (maps.ha, maps.iodine)]
    weighted = [(image, tv_md.WEIGHT * image[UNIFORM_TISSUE].std()) for image in images]
    return seconds(lambda: [denoise_tv_chambolle(*one, max_num_iter=100, **options) for one in weighted], 6)


def crip(slices, *, slice_by_slice=False):
    """Seconds a slice. The third equation, of ones, says that the materials fill the voxel."""
    low, high = (voxels(image).astype(np.float32).squeeze() for image in volumes(slices))
    ones = np.ones_like(low)
    bases = [*CALIBRATION.ha, 1 / PURE_HA], [*CALIBRATION.iodine, 1 / PURE_IODINE], [0, 0, 1 / PURE_WATER]

    def in_a_loop():
        maps = np.empty((3, *low.shape), np.float32)
        for index in range(slices):
            for volume, one in zip(maps, teDecompRecon(low[index], high[index], ones[index], *bases), strict=True):
                volume[index] = one

    return seconds(in_a_loop if slice_by_slice else lambda: teDecompRecon(low, high, ones, *bases)) / slices


def rows():
    precisions = ("bfloat16", "float32") if has_fast_bfloat16(torch.device("cpu")) else ("float32",)
    for method, slices, network in NETWORK_CASES:
        own = {}
        for precision in precisions:
            set_precision(precision)
            own[precision] = ours(method, slices)
        theirs = onnx_runtime(network)
        for precision in precisions:
            label = f"{METHODS[method].label} in {precision}"
            yield label, slices, own[precision], f"{METHODS[network].label} in ONNX Runtime", theirs
    set_precision("")

    own = ours("tv-md", 48)
    yield "TV-MD", 48, own, "scikit-image, 100 iterations", chambolle(eps=0)
    yield "TV-MD", 48, own, "scikit-image, stopping early", chambolle()
    own = ours("ls-md", 96)
    yield "LS-MD", 96, own, "crip, on the volume", crip(96)
    yield "LS-MD", 96, own, "crip, slice by slice", crip(96, slice_by_slice=True)
    yield "LS-MD", 1, ours("ls-md", 1), "crip", crip(1)


def run():
    compared = (
        (name, slices, 1000 * own, peer, 1000 * theirs, f"{theirs / own:.3g} ×")
        for name, slices, own, peer, theirs in rows()
    )
    table("Against the peers", ["Ours", "Slices", "ms a slice", "Peer", "ms a slice", "Our speed"], compared)
