"""Each method through the library, side by side with its peer."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from crip.spec import teDecompRecon
from skimage.restoration import denoise_tv_chambolle

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.networks.build import trained
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights

from .common import ENERGIES, STUDY, seconds, set_precision, table, volumes

CALIBRATION = Calibration.for_energies(*ENERGIES)


def ours(method, slices):
    pair = volumes(slices)

    def three_maps():
        maps = decompose(*pair, method=method)
        return maps.ha, maps.iodine, maps.soft_tissue

    return seconds(three_maps) / slices


def onnx_runtime(network):
    equivalents = CALIBRATION.equivalents(np.float32([voxels(image)[0] for image in volumes(1)]))[None]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        torch.onnx.export(
            trained(Weights.load(shipped_weights(network))), (torch.from_numpy(equivalents),), path, verbose=False
        )
        session = onnxruntime.InferenceSession(path)
    return seconds(lambda: session.run(None, {session.get_inputs()[0].name: equivalents}), 6)


def chambolle(**options):
    maps = decompose(*volumes(1), method="ls-md")
    images = [voxels(image)[0].copy() for image in (maps.ha, maps.iodine)]
    weights = [1.6 * image[200:230, 240:270].std() for image in images]
    return seconds(
        lambda: [
            denoise_tv_chambolle(one, weight, max_num_iter=100, **options)
            for one, weight in zip(images, weights, strict=True)
        ],
        6,
    )


def crip(slices):
    low, high = (voxels(image).astype(np.float32).squeeze() for image in volumes(slices))
    ones, bases = np.ones_like(low), ([*CALIBRATION.ha, 1 / 3160], [*CALIBRATION.iodine, 1 / 4933], [0, 0, 1 / 1000])
    return seconds(lambda: teDecompRecon(low, high, ones, *bases)) / slices


def rows():
    incept, u_net = onnx_runtime("incept-net"), onnx_runtime("u-net")
    for precision in ("bfloat16", "float32"):
        set_precision(precision)
        yield f"context-net, {precision}", ours("context-net", 100), "Incept-net in ONNX Runtime", incept
        yield f"Incept-net, {precision}", ours("incept-net", 20), "Incept-net in ONNX Runtime", incept
        yield f"U-net, {precision}", ours("u-net", 40), "U-net in ONNX Runtime", u_net
    set_precision("")
    tv = ours("tv-md", 40)
    yield "TV-MD", tv, "Chambolle, two maps, 100 iterations", chambolle(eps=0)
    yield "TV-MD", tv, "Chambolle, stopping early as by default", chambolle()
    yield f"LS-MD, {STUDY} slices", ours("ls-md", STUDY), "crip", crip(STUDY)
    yield "LS-MD, one slice", ours("ls-md", 1), "crip", crip(1)


def run():
    compared = ((name, 1000 * own, peer, 1000 * theirs, f"{theirs / own:.2g}×") for name, own, peer, theirs in rows())
    table("Against the peers, in ms a slice", ["Ours", "ms", "Peer", "ms", "Faster by"], compared)
