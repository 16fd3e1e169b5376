"""One vector for a window of views: the root of its features' second moments.

Moments need no vocabulary, so they suit a city that the sample missed, and those of adjacent views add up.
"""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats
from streetloc.features.reduction import unit

VECTOR_MULTIPLE = 64
_REPEAT_SIMILARITY = 0.6
_REPEAT_SHARPNESS = 12


def discount_repeats(descriptors: Floats, weights: Floats) -> Floats:
    """Share one feature's weight among look-alikes, so that a hedge or a blank wall counts once."""
    alike = 1 / (1 + np.exp((_REPEAT_SIMILARITY - descriptors @ descriptors.T) * _REPEAT_SHARPNESS))
    return np.asarray(weights / np.maximum(alike @ weights, 1))


def moments(descriptors: Floats, weights: Floats, dimensions: int) -> Floats:
    """Return the weighted second moments of the descriptors' first `dimensions`."""
    leading = unit(descriptors[:, :dimensions])
    return np.asarray((leading.T * weights) @ leading)


def pool(summed_moments: Floats) -> Floats:
    """Return a unit vector whose length is a multiple of `VECTOR_MULTIPLE`.

    A global model's vectors, which are first moments, need no root.
    """
    vector = summed_moments
    if vector.ndim == 2:
        values, axes = np.linalg.eigh(summed_moments)
        vector = ((axes * np.sqrt(np.maximum(values, 0))) @ axes.T)[np.tri(len(axes), dtype=bool)]
    return unit(np.pad(vector, (0, -len(vector) % VECTOR_MULTIPLE)))


@dataclass(frozen=True)
class Damping:
    """Shrinks the directions in which a whole city varies (weather, season, kind of street).

    Unlike a PCA, it keeps every other direction, and so loses nothing of places outside the sample.
    """

    mean: Floats
    axes: Floats
    cuts: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Return unit vectors of the same shape."""
        centred = unit(vectors - self.mean)
        return unit(centred - ((centred @ self.axes.T) * self.cuts) @ self.axes)


def fit_damping(vectors: Floats, count: int) -> Damping:
    """Find up to `count` directions, and fewer in a small sample, where they would be single places."""
    mean = vectors.sum(0) / (len(vectors) + 1)
    centred = unit(vectors - mean)
    variances, mixes = np.linalg.eigh(centred @ centred.T)
    count = min(count, len(vectors) // 5)
    variances = np.maximum(variances[::-1][: count + 1], 1e-6)
    axes = unit(mixes[:, ::-1][:, :count].T @ centred)
    return Damping(mean, axes, 1 - np.sqrt(variances[count] / variances[:count]))
