"""Product quantizers that can be fitted on any number of vectors."""

from dataclasses import dataclass
from functools import cached_property

import faiss
import numpy as np

from streetloc.arrays import Bytes, Floats, namespace, to_host

FEW_CENTROIDS = 4096
"""Up to so many, a matrix product finds the nearest sooner than walking a graph does."""
_HNSW_LINKS = 32
_POINTS_PER_CENTROID = 100
_ITERATIONS = 10
_SCORES_AT_ONCE = {"cpu": 2**18, "device": 2**26}


@dataclass(frozen=True)
class Codebook:
    """`centroids` is (parts, 2 ** bits, dimensions of a part), with 4 or 8 bits."""

    centroids: Floats

    @cached_property
    def quantizer(self) -> faiss.ProductQuantizer:
        """The same codebook as Faiss holds it."""
        parts, count, width = self.centroids.shape
        quantizer = faiss.ProductQuantizer(parts * width, parts, count.bit_length() - 1)
        faiss.copy_array_to_vector(self.centroids.ravel(), quantizer.centroids)
        return quantizer

    @cached_property
    def _scorer(self) -> Floats:
        """Maps a part with a 1 appended to x.c - |c|^2 / 2, which is highest for the nearest centroid c."""
        lengths = (self.centroids**2).sum(-1)[:, None]
        return namespace(lengths).concat([self.centroids.mT, -lengths / 2], axis=1)  # type: ignore[no-any-return]

    def encode(self, vectors: Floats) -> Bytes:
        """Return each vector's code as Faiss lays it out. The work is done on the vectors' device."""
        xp, (parts, count, width) = namespace(vectors), self.centroids.shape
        pieces = vectors.reshape(-1, parts, width).swapaxes(0, 1)
        pieces = xp.concat([pieces, xp.ones_like(pieces[..., :1])], axis=2)
        step = max(_SCORES_AT_ONCE["cpu" if xp is np else "device"] // (parts * count), 1)
        nearest = [
            (pieces[:, n : n + step] @ self._scorer).argmax(-1) for n in range(0, pieces.shape[1], step)
        ]
        codes = to_host(xp.asarray(xp.concat(nearest, axis=1).T, dtype=xp.uint8))
        return (codes if count == 256 else codes[:, ::2] | codes[:, 1::2] << 4).reshape(
            *vectors.shape[:-1], -1
        )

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


def new_graph(dimensions: int) -> faiss.IndexHNSW:
    """Return an empty HNSW graph for unit vectors."""
    return faiss.IndexHNSWFlat(dimensions, _HNSW_LINKS, faiss.METRIC_INNER_PRODUCT)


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
    if spherical and count > FEW_CENTROIDS and not faiss.get_num_gpus():
        clustering.index = new_graph(points.shape[1])
    clustering.train(np.ascontiguousarray(points, np.float32))
    return np.asarray(clustering.centroids)
