"""TV-MD: the linear model with total variation on the maps (Gong et al., section 2.4)."""

import numpy as np
from scipy import fft

from ..arrays import Floats
from .ls_md import linear_densities
from .noise import noise_covariance
from .section import Densities, Section

BLEND = 0.9
"""α of eq. 3."""
WEIGHT = 1.6
"""λ, in SDs of the noise."""

_NOISE_BLOCK_PX = 2
_PENALTY = 3.5
_RELAXATION = 1.9
_TOLERANCE = 3e-3
_MOST_ITERATIONS = 300


def solve(section: Section) -> Densities:
    """Minimise ½ (x − x_LS)ᵀ Σ⁻¹ (x − x_LS) + λ Σ_pixels ‖Σ^(-½) ∇x‖ over the maps x, and blend with x_LS.

    Σ is the noise covariance of the LS-MD maps, so the first term is the noise-weighted misfit to the
    two images. One norm spans both maps: an edge that is clear in either is kept in both, and shrinking
    it does not turn one material into the other. Neither term depends on the basis in which x is
    written, so the work is done on the whitened pair.
    """
    pair = section.equivalents
    # Measured on blocks, so that coarse-grained noise, which takes more smoothing, counts for more.
    covariance = noise_covariance(pair, block_px=_NOISE_BLOCK_PX) * _NOISE_BLOCK_PX**2
    colour = np.linalg.cholesky(covariance).astype(np.float32)
    smooth = np.tensordot(colour, denoise(np.tensordot(np.linalg.inv(colour), pair, 1), WEIGHT), 1)
    return linear_densities(BLEND * smooth + (1 - BLEND) * pair, section)


def denoise(noisy: Floats, weight: float, *, tolerance: float = _TOLERANCE) -> Floats:
    """argmin ½ ‖u − noisy‖² + weight · Σ_pixels ‖∇u‖, the norm taken over channels and directions.

    Over-relaxed ADMM on z = ∇u (Boyd et al. 2011, section 3.4.3); a cosine transform solves the
    u-step. It stops once an iteration changes u by less than `tolerance`, root mean square.
    """
    eigenvalues = [2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in noisy.shape[1:]]
    response = (_PENALTY / (1 + _PENALTY * np.add.outer(*eigenvalues))).astype(noisy.dtype)
    threshold = weight / _PENALTY
    noisy_gradient = np.zeros((2, *noisy.shape), noisy.dtype)
    _add_gradient(noisy_gradient, noisy)

    # u = noisy + change, which keeps float32 exact enough beside edges thousands of SDs high.
    # `state` is z plus the scaled dual variable; shrinking it separates the two.
    change = np.zeros_like(noisy)
    state, pull = noisy_gradient.copy(), np.empty_like(noisy_gradient)
    for _ in range(_MOST_ITERATIONS):
        dual_share = threshold / np.maximum(np.sqrt(np.einsum("dcij,dcij->ij", state, state)), threshold)
        np.multiply(state, 2 * dual_share - 1, out=pull)
        pull += noisy_gradient
        spectrum = fft.dctn(_divergence(pull), axes=(1, 2), overwrite_x=True)
        spectrum *= response
        previous, change = change, fft.idctn(spectrum, axes=(1, 2), overwrite_x=True)
        previous -= change
        if np.einsum("cij,cij->", previous, previous) < tolerance**2 * previous.size:
            break
        state *= 1 / _RELAXATION - 1 + dual_share
        state += noisy_gradient
        _add_gradient(state, change)
        state *= _RELAXATION
    return noisy + change


def _add_gradient(field: Floats, image: Floats) -> None:
    """Forward differences, which are 0 across the image's border."""
    field[0, :, :-1] += image[:, 1:] - image[:, :-1]
    field[1, :, :, :-1] += image[:, :, 1:] - image[:, :, :-1]


def _divergence(field: Floats) -> Floats:
    """Minus the adjoint of the gradient."""
    divergence: Floats = field[0] + field[1]
    divergence[:, 1:] -= field[0, :, :-1]
    divergence[:, :, 1:] -= field[1, :, :, :-1]
    return divergence
