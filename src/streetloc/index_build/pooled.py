"""Retrieval by one partly whitened vector for each window of views."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streetloc.arrays import Floats, Mask, beside, namespace
from streetloc.features.global_descriptors import global_descriptor
from streetloc.features.local import Features
from streetloc.features.pooling import PartialWhitening, discount_burstiness, fit_whitening
from streetloc.features.reduction import unit
from streetloc.index_build.batch import Columns
from streetloc.index_build.codebooks import Codebook, fit_codebook
from streetloc.index_build.files import Arrays, from_arrays, to_arrays
from streetloc.index_build.retriever import Hit, Lists, Retriever
from streetloc.index_build.scan import PooledScan, lay_out
from streetloc.index_build.shards import Shard

_LENGTH_MULTIPLE = 64
_BITS = 4
_PARTS = 1024


class PooledRetriever(Retriever):
    """The recipe's global descriptor gives the vectors, and the column `pooled` stores their codes."""

    def __init__(self, recipe: Any, fit: Arrays) -> None:
        self.window, self._settings = recipe.search.window, recipe.search
        self._pool = global_descriptor(recipe.global_descriptor)
        self._whiten = from_arrays(PartialWhitening, fit, "damping.")
        self.codebook = from_arrays(Codebook, fit, "pooled_codes.")

    def describe(self, views: Sequence[Features], local: Floats, weights: Floats, windows: Floats) -> Any:
        """Rate features by how static and how rare in their view they are, and pool them."""
        discounted = discount_burstiness(local, weights)
        vectors = self._pool(views, local[..., : self._settings.dimensions], discounted, windows)
        zeros = beside(vectors, np.zeros((len(views), -vectors.shape[1] % _LENGTH_MULTIPLE), np.float32))
        vectors = unit(namespace(vectors).concat([vectors, zeros], axis=1))
        return discounted * weights, self._whiten(vectors) if self._whiten else vectors

    def fit(self, vectors: Iterable[Floats]) -> Arrays:
        """Fit the whitening, and a codebook that gives each number of a short vector more bits."""
        sample = np.concatenate(list(vectors))
        whiten, length = fit_whitening(sample, self._settings.damped), sample.shape[1]
        width = next((width for width in (4, 2) if length >= width * _PARTS), 1)
        codebook = fit_codebook(whiten(sample), length // width, _BITS)
        return to_arrays(whiten, "damping.") | to_arrays(codebook, "pooled_codes.")

    def encode(self, vectors: Floats) -> Columns:
        """Quantize the vectors."""
        return {"pooled": list(self.codebook.encode(vectors[:, None]))}

    def update(self, shards: Sequence[Shard], *_: object) -> Arrays:
        """Lay out what a large index scans."""
        return lay_out(shards, self.codebook)

    def open(self, shards: Sequence[Shard], cells: Path | None, previous: Lists | None) -> Lists:
        """Load what is scanned."""
        return PooledScan(shards, self.codebook, cells, previous)

    def shortlist(self, lists: Lists, _: Floats, vector: Floats, n: int, area: Mask | None) -> list[Hit]:
        """Return the views whose vectors are most like the query's."""
        [scores], [views] = lists.search(vector[None], n, area)
        return [Hit(*found) for found in zip(views.tolist(), scores.tolist(), strict=True) if found[0] >= 0]
