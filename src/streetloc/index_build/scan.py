"""Searching pooled vectors: the first half of every code is scanned, and the best are scored in full.

Cells would not do here. Partial whitening takes out what similar streets share, which is all that k-means can find,
so the right view's cell is often far from the query. Half of a code tells much more than its cell.
"""

from collections.abc import Sequence

import faiss
import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.retriever import limit_to, new_lists
from streetloc.index_build.shards import Shard
from streetloc.workers import ordered_map

WHOLE_CODES_UP_TO = 100_000
"""Up to this many views, scanning whole codes takes no longer than a second pass would."""
_RESCORED_SHARE = 1 / 100
_PARTS = 4


class PooledScan:
    """Searches the 4-bit `pooled` codes, one to a view, by inner product."""

    def __init__(self, shards: Sequence[Shard], codebook: Codebook) -> None:
        firsts = np.cumsum([0, *(shard.view_count for shard in shards)])
        whole, full = firsts[-1] <= WHOLE_CODES_UP_TO, _by_bytes(codebook)
        start = codebook if whole else Codebook(codebook.centroids[: len(codebook.centroids) // 2])
        count = 1 if whole else min(_PARTS, len(shards))

        def load(part: int) -> _Part:
            # Dealing shards out in turn spreads each district, and so its rivals, over all the parts.
            views = np.concatenate([np.arange(*firsts[n : n + 2]) for n in range(part, len(shards), count)])
            return _Part(shards[part::count], views, start, full, 0 if whole else _RESCORED_SHARE)

        self._map = map if whole else ordered_map
        self._parts = list(self._map(load, range(count)))

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""
        found = self._map(lambda part: part.search(vectors, count, allowed), self._parts)
        similarities, views = (np.hstack(columns) for columns in zip(*found, strict=True))
        best = np.lexsort((views, -similarities))[:, :count]
        return np.take_along_axis(similarities, best, 1), np.take_along_axis(views, best, 1)


class _Part:
    """What one core searches."""

    def __init__(
        self, shards: Sequence[Shard], views: Ints, start: Codebook, full: Codebook, share: float
    ) -> None:
        self._views, self._rescored = np.append(views, -1), len(views) * share
        first, whole = start.quantizer, full.quantizer
        exact = faiss.IndexPQ(whole.d, whole.M, whole.nbits, faiss.METRIC_INNER_PRODUCT)
        exact.pq, exact.is_trained = whole, True
        # Faiss's flat scan cannot be limited to an area in every release; a single inverted list can.
        self._only_cell = faiss.IndexFlatIP(first.d)
        self._only_cell.add(np.ones((1, first.d), np.float32))
        lists = new_lists(self._only_cell, first)
        for size in (len(views), 0):  # Reserves the room, so that growing copies nothing.
            exact.codes.resize(size * whole.code_size)
            lists.invlists.resize(0, size)
        for shard in shards:
            codes = shard.read("pooled")
            rows = exact.ntotal + np.arange(len(codes))
            lists.add_sa_codes(np.ascontiguousarray(codes[:, : first.code_size]), rows)
            exact.add_sa_codes(codes)
        cut = faiss.RemapDimensionsTransform(whole.d, first.d, False)
        self._index = faiss.IndexRefine(faiss.IndexPreTransform(cut, faiss.IndexIVFPQFastScan(lists)), exact)

    def search(self, vectors: Floats, count: int, allowed: Mask | None) -> tuple[Floats, Ints]:
        options = faiss.IndexRefineSearchParameters(
            k_factor=max(self._rescored / count, 2),
            base_index_params=limit_to(None if allowed is None else allowed[self._views[:-1]]),
        )
        similarities, rows = self._index.search(vectors, count, params=options)
        return similarities, self._views[rows]


def _by_bytes(codebook: Codebook) -> Codebook:
    """Return the 8-bit codebook that reads the same codes, with half the look-ups."""
    low, high = codebook.centroids[::2], codebook.centroids[1::2]
    return Codebook(np.concatenate([np.tile(low, (1, 16, 1)), np.repeat(high, 16, axis=1)], axis=2))
