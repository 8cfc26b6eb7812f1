"""TV-MD: the linear model with total variation on the maps (Gong et al., section 2.4)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..core.arrays import Floats
from ..core.filters import at_least, mix
from ..physics.air import occupied
from ..physics.materials import AIR_HU
from .ls_md import linear_densities
from .noise import noise_covariance
from .slices import Densities, ScannedSlice

BLEND = 0.9
"""α of eq. 3."""
WEIGHT = 1.6
"""λ, in SDs of the noise."""

_NOISE_BLOCK_PX = 2
_FIRST_PENALTY, _PENALTY_GROWTH, _LAST_PENALTY, _RELAXATION = 0.5, 1.5, 8.0, 1.8
"""ADMM's ρ and α, which set how quickly it converges and not where. A small ρ finds the edges, and a large one levels
what lies between them."""
_TOLERANCE_SDS = 4e-3
_JUDGED_EVERY_ROWS = 5
_MOST_ITERATIONS = 300
_ROW_GAP_PX = 16


def solve(scanned: ScannedSlice) -> Densities:
    """Minimise ½ (x − x_LS)ᵀ Σ⁻¹ (x − x_LS) + λ Σ_pixels ‖Σ^(-½) ∇x‖ over the maps x, and blend with x_LS.

    Σ is the noise covariance of the LS-MD maps, so the first term is the noise-weighted misfit to the
    two images. One norm spans both maps: an edge that is clear in either is kept in both, and shrinking
    it does not turn one material into the other. Neither term depends on the basis in which x is
    written, so the work is done on the whitened pair.
    """
    pair = scanned.equivalents
    # Measured on blocks, so that coarse-grained noise, which takes more smoothing, counts for more.
    covariance = noise_covariance(pair, block_px=_NOISE_BLOCK_PX) * _NOISE_BLOCK_PX**2
    colour = np.linalg.cholesky(covariance)
    smooth = np.zeros_like(pair)
    smooth[1] = AIR_HU
    # The air around the body needs no solving.
    matter = occupied(pair)
    if matter.any():
        body = (slice(None), _quick_span(matter.any(axis=1)), _quick_span(matter.any(axis=0)))
        smooth[body] = mix(colour, denoise(mix(np.linalg.inv(colour), pair[body]), WEIGHT))
    return linear_densities(BLEND * smooth + (1 - BLEND) * pair, scanned)


def denoise(noisy: Floats, weight: float, *, tolerance: float = _TOLERANCE_SDS) -> Floats:
    """argmin ½ ‖u − noisy‖² + weight · Σ_pixels ‖∇u‖, the norm taken over channels and directions.

    Over-relaxed ADMM on z = ∇u (Boyd et al. 2011, sections 3.4.1 and 3.4.3); a cosine transform solves the
    u-step. It stops once an iteration changes u by less than `tolerance`, root mean square over some rows.
    """
    eigenvalues = [2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in noisy.shape[1:]]
    laplacian = np.add.outer(*(values.astype(noisy.dtype) for values in eigenvalues))
    # `state` is z plus the scaled dual variable; shrinking it separates the two. It is kept divided by the
    # relaxation, which saves a pass over the image.
    state = np.zeros((2, *noisy.shape), noisy.dtype)
    _add_gradient(state, noisy)
    noisy_laplacian, pull = _divergence(state), np.empty_like(state)
    state /= _RELAXATION
    # u = noisy + change, which keeps the transforms exact enough in float32 beside edges thousands of SDs high.
    change, spare = _blank_for_transforms(noisy), _blank_for_transforms(noisy)
    earlier = penalty = _FIRST_PENALTY
    for _ in range(_MOST_ITERATIONS):
        threshold, dual_scale = weight / earlier / _RELAXATION, earlier / penalty
        lengths = np.sqrt(np.einsum("dcij,dcij->ij", state, state))
        dual_share = threshold / at_least(lengths, threshold)
        divergence = _divergence(
            np.multiply(state, (1 + dual_scale) * _RELAXATION * dual_share - _RELAXATION, out=pull)
        )
        spectrum = fft.dctn(np.add(divergence, noisy_laplacian, out=spare), axes=(1, 2), overwrite_x=True)
        spectrum /= laplacian + 1 / penalty
        spare, change = change, fft.idctn(spectrum, axes=(1, 2), overwrite_x=True)
        step = change[:, ::_JUDGED_EVERY_ROWS] - spare[:, ::_JUDGED_EVERY_ROWS]
        if np.einsum("cij,cij->", step, step) < tolerance**2 * step.size:
            break
        state *= (dual_scale + _RELAXATION - 1) * dual_share + (1 - _RELAXATION)
        _add_gradient(state, np.add(noisy, change, out=divergence))
        earlier, penalty = penalty, min(penalty * _PENALTY_GROWTH, _LAST_PENALTY)
    return noisy + change


def _blank_for_transforms(like: Floats) -> Floats:
    """Zeros with a gap after each row. At 512 pixels, a column would otherwise fall into a few lines of the cache."""
    *others, columns = like.shape
    return np.zeros((*others, columns + _ROW_GAP_PX), like.dtype)[..., :columns]


def _quick_span(needed: ArrayLike) -> slice:
    """One that covers all that is needed, at a length that the cosine transform is quick at."""
    places = np.flatnonzero(needed)
    length = fft.next_fast_len(int(places[-1] - places[0]) + 1, real=True)
    start = max(min(int(places[0]), np.size(needed) - length), 0)
    return slice(start, start + length)


def _add_gradient(field: Floats, image: Floats) -> None:
    """Forward differences, which are 0 across the image's border. Flat arrays make them quick."""
    pixels = image.reshape(-1)
    for differences, stride in zip(field, (image.shape[-1], 1), strict=True):
        flat = differences.reshape(-1)[:-stride]
        flat += pixels[stride:] - pixels[:-stride]
    field[0, :, -1] = field[1, :, :, -1] = 0


def _divergence(field: Floats) -> Floats:
    """Minus the adjoint of the gradient, for a field that is 0 across the border."""
    divergence: Floats = field[0] + field[1]
    for differences, stride in zip(field, (field.shape[-1], 1), strict=True):
        divergence.reshape(-1)[stride:] -= differences.reshape(-1)[:-stride]
    return divergence
