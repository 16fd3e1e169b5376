"""Product quantizers that can be fitted on any number of vectors."""

from dataclasses import dataclass
from functools import cached_property

import faiss
import numpy as np

from streetloc.arrays import Bytes, Floats

_POINTS_PER_CENTROID = 100
_ITERATIONS = 10


@dataclass(frozen=True)
class Codebook:
    """`centroids` is (parts, 2 ** bits, dimensions of a part)."""

    centroids: Floats

    @cached_property
    def quantizer(self) -> faiss.ProductQuantizer:
        """The same codebook as Faiss holds it."""
        parts, count, width = self.centroids.shape
        quantizer = faiss.ProductQuantizer(parts * width, parts, count.bit_length() - 1)
        faiss.copy_array_to_vector(self.centroids.ravel(), quantizer.centroids)
        return quantizer

    def encode(self, vectors: Floats) -> Bytes:
        """Return one code for each vector."""
        return np.asarray(self.quantizer.compute_codes(np.ascontiguousarray(vectors, np.float32)))

    def decode(self, codes: Bytes) -> Floats:
        """Return the vectors that codes stand for."""
        return np.asarray(self.quantizer.decode(np.ascontiguousarray(codes)))


def fit_codebook(vectors: Floats, parts: int, bits: int) -> Codebook:
    """Fit on shuffled vectors. With too few for a codebook each, the parts pool their points and share one."""
    count = 2**bits
    pieces = vectors.reshape(len(vectors), parts, -1)
    if len(vectors) >= count * _POINTS_PER_CENTROID:
        return Codebook(np.stack([k_means(pieces[:, part], count) for part in range(parts)]))
    return Codebook(np.tile(k_means(pieces.reshape(-1, pieces.shape[2]), count, 1000), (parts, 1, 1)))


def k_means(
    points: Floats, count: int, per_centroid: int = _POINTS_PER_CENTROID, *, spherical: bool = False
) -> Floats:
    """Return `count` centroids, found on a GPU where Faiss has one. Some repeat if there are few points."""
    if len(points) <= count:
        return np.resize(points, (count, points.shape[1])).astype(np.float32)
    clustering = faiss.Kmeans(
        points.shape[1],
        count,
        niter=_ITERATIONS,
        spherical=spherical,
        min_points_per_centroid=1,
        max_points_per_centroid=per_centroid,
        gpu=faiss.get_num_gpus() > 0,
    )
    clustering.train(np.ascontiguousarray(points, np.float32))
    return np.asarray(clustering.centroids)
