"""PCA of descriptors: normalize, centre, project, normalize."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, namespace


def unit(vectors: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    xp = namespace(vectors)
    lengths: Floats = xp.sqrt(xp.einsum("...i,...i->...", vectors, vectors))[..., None].clip(min=1e-12)
    return vectors / lengths


@dataclass(frozen=True)
class Reduction:
    """`axes` is (channels, dimensions), the strongest first."""

    mean: Floats
    axes: Floats

    def __call__(self, descriptors: Floats) -> Floats:
        """Return unit vectors, (..., dimensions)."""
        centred = unit(descriptors)
        centred -= self.mean
        return unit(centred @ self.axes)


def fit_reduction(descriptors: Floats, dimensions: int, whitening: float = 0) -> Reduction:
    """Fit on any number of descriptors, even fewer than `dimensions`."""
    vectors = unit(descriptors)
    mean = vectors.sum(0) / (len(vectors) + 1)
    vectors -= mean
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    variances, axes = variances[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
    # The floor keeps a small or blank sample from blowing up directions that it never saw.
    scales = np.maximum(variances / max(variances[0], 1e-12), 1e-3) ** -whitening
    return Reduction(mean, np.ascontiguousarray(axes * scales, np.float32))
