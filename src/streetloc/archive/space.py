"""The vectors of an archive, and ranking by them.

An image has its own vector, and a context: that vector after diffusion over the graph of nearest neighbours.
Images of one class that look different get similar contexts if similar images link them. No labels are used.
"""

from collections.abc import Mapping
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Floats, Ints
from streetloc.features.reduction import Reduction, fit_reduction, unit

DIMENSIONS = 256
_FITTED_IMAGES = 50_000
_WHITENING = 0.25
_NEIGHBOURS = 10
_DIFFUSION_STEPS = 10
_OWN_SHARE = 0.25
_EXACT_GRAPH_UP_TO = 30_000
# Rocchio's usual weights, beside 1 for the query.
_MORE, _LESS = 0.75, 0.25


def fit_space(vectors: Floats, *, binary: bool) -> dict[str, NDArray[Any]]:
    """Return the arrays that `Space` reads. A binary code is the signs of both vectors."""
    sample = vectors[:: len(vectors) // _FITTED_IMAGES + 1].astype(np.float32)
    fitted = fit_reduction(sample, DIMENSIONS, _WHITENING)
    # A rotation changes no similarity, and gives each sign an equal share of the variance.
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((DIMENSIONS, DIMENSIONS)))[0]
    reduce = Reduction(fitted.mean, (fitted.axes @ rotation).astype(np.float32))
    blocks = np.array_split(vectors, len(vectors) // _FITTED_IMAGES + 1)
    own = np.concatenate([reduce(block.astype(np.float32)) for block in blocks])
    both = np.hstack([own, _diffuse(own)], dtype=np.float16)
    codes = np.packbits(both > 0, axis=1, bitorder="little") if binary else both
    return {"mean": reduce.mean, "axes": reduce.axes, "codes": codes}


class Space:
    """Ranks an archive's images. Queries are unit vectors of `DIMENSIONS`."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.reduce, codes = Reduction(arrays["mean"], arrays["axes"]), arrays["codes"]
        metric = faiss.METRIC_INNER_PRODUCT
        self._index: Any
        if codes.dtype == np.uint8:
            # Each byte is a product quantizer's code for eight signs, so the query need not be rounded too.
            self._index = faiss.IndexPQ(2 * DIMENSIONS, codes.shape[1], 8, metric)
            signs = (
                np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little") * 2.0 - 1
            )
            centroids = np.tile(signs / np.sqrt(DIMENSIONS), (codes.shape[1], 1, 1)).astype(np.float32)
            faiss.copy_array_to_vector(centroids.ravel(), self._index.pq.centroids)
            self._index.is_trained = True
        else:
            self._index = faiss.IndexScalarQuantizer(2 * DIMENSIONS, faiss.ScalarQuantizer.QT_fp16, metric)
        self._index.add_sa_codes(codes.view(np.uint8))

    def vectors(self, images: Ints) -> Floats:
        """Return the own vectors of images in the archive."""
        return np.asarray(self._index.reconstruct_batch(images)[:, :DIMENSIONS])

    def expand(self, own: Floats) -> Floats:
        """Give each vector the context of the images nearest to it."""
        similarities, nearest = self.rank(np.hstack([own, 0 * own]), _count_neighbours(self._index.ntotal))
        contexts = self._index.reconstruct_batch(nearest.ravel())[:, DIMENSIONS:].reshape(*nearest.shape, -1)
        context = unit(np.einsum("qn,qnd->qd", _affinity(similarities), contexts))
        return np.hstack([_OWN_SHARE * own, (1 - _OWN_SHARE) * context])

    def rank(self, expanded: Floats, count: int) -> tuple[Floats, Ints]:
        """Return the similarities and numbers of the best images for each query, (queries, count)."""
        found: tuple[Floats, Ints] = self._index.search(expanded, min(count, self._index.ntotal))
        return found


def with_feedback(queries: Floats, more: Floats, less: Floats) -> Floats:
    """Move expanded queries towards some images and away from others."""
    for examples, weight in ((more, _MORE), (less, -_LESS)):
        if len(examples):
            queries = queries + weight * examples.mean(0)
    return queries


def _diffuse(own: Floats) -> Floats:
    from scipy.sparse import csr_array

    metric, count = faiss.METRIC_INNER_PRODUCT, _count_neighbours(len(own))
    exact = len(own) <= _EXACT_GRAPH_UP_TO
    finder = faiss.IndexFlatIP(DIMENSIONS) if exact else faiss.IndexHNSWFlat(DIMENSIONS, 16, metric)
    finder.add(own)
    similarities, nearest = finder.search(own, count)
    links = _affinity(similarities) * (nearest >= 0), np.maximum(nearest, 0), np.arange(len(own) + 1) * count
    graph = csr_array(tuple(part.ravel() for part in links), shape=(len(own), len(own)))
    # Mutual neighbours count most, since a one-way link often leads to a hub of another class.
    graph = graph.minimum(graph.T) + 0.1 * graph
    context = own
    for _ in range(_DIFFUSION_STEPS):
        context = unit(graph @ context)
    return context


def _count_neighbours(images: int) -> int:
    """In a small archive, most neighbours would be of other kinds."""
    return min(max(images // 20, 1), _NEIGHBOURS)


def _affinity(similarities: Floats) -> Floats:
    return np.asarray(np.clip(similarities, 0.01, 1))
