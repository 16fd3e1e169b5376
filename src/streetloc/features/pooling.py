"""One vector for a window of views: the root of its features' second moments, partly whitened.

Moments need no vocabulary, so they suit a city that the sample missed, and those of adjacent views add up.
"""

import math
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, beside, namespace
from streetloc.features.reduction import unit

_BURST_SIMILARITY = 0.6
_BURST_SHARPNESS = 12
_SMALLEST_ROOT = 1e-3


def discount_burstiness(descriptors: Floats, weights: Floats) -> Floats:
    """Share one feature's weight, (views, n), among similar ones, so that a hedge or a wall counts once."""
    xp, alike = namespace(weights), (_BURST_SIMILARITY - descriptors @ descriptors.mT) * _BURST_SHARPNESS
    xp.reciprocal(xp.add(xp.exp(alike, out=alike), 1, out=alike), out=alike)
    bursts: Floats = (alike @ weights[..., None])[..., 0].clip(min=1)
    return weights / bursts


def pool_moments(descriptors: Floats, weights: Floats, windows: Floats) -> Floats:
    """Return the lower triangle of each window's root. `windows` is (windows, views), 1 for its members."""
    size = descriptors.shape[-1]
    moments = (descriptors.mT * weights[:, None]) @ descriptors
    summed = unit(windows @ moments.reshape(len(moments), -1)).reshape(-1, size, size)
    return square_root(summed)[:, *np.tril_indices(size)]


def square_root(matrices: Floats) -> Floats:
    """Return the roots of positive semidefinite matrices of norm at most 1, by matrix products alone.

    This is the Newton-Schulz iteration, with each step scaled to lift the smallest root most (Chen and Chow).
    """
    identity = beside(matrices, np.eye(matrices.shape[-1], dtype=np.float32))
    # The first scale leaves a margin, since rounding may put an eigenvalue just above 1.
    root, inverse, lowest = matrices * 0.98, identity, _SMALLEST_ROOT
    while lowest < 1 - 1e-5:
        scale = math.sqrt(3 / (1 + lowest + lowest**2))
        step = 1.5 * scale * identity - 0.5 * scale**3 * (inverse @ root)
        root, inverse = root @ step, step @ inverse
        lowest *= 1.5 * scale - 0.5 * scale**3 * lowest**2
    return root / math.sqrt(0.98)


@dataclass(frozen=True)
class PartialWhitening:
    """Shrinks the directions in which a whole city varies (weather, season, kind of street) by `cuts`.

    Unlike a PCA, it keeps every other direction, and so loses nothing of places outside the sample.
    """

    mean: Floats
    axes: Floats
    cuts: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Return unit vectors of the same shape."""
        centred = unit(vectors - self.mean)
        return unit(centred - ((centred @ self.axes.T) * self.cuts) @ self.axes)


def fit_whitening(vectors: Floats, count: int) -> PartialWhitening:
    """Find up to `count` directions, and fewer in a small sample, where they would be single places."""
    mean = vectors.sum(0) / (len(vectors) + 1)
    centred = unit(vectors - mean)
    variances, mixes = np.linalg.eigh(centred @ centred.T)
    count = min(count, len(vectors) // 5)
    variances = np.maximum(variances[::-1][: count + 1], 1e-6)
    axes = unit(mixes[:, ::-1][:, :count].T @ centred)
    return PartialWhitening(mean, axes, 1 - np.sqrt(variances[count] / variances[:count]))
