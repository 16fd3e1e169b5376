"""Searching pooled vectors: the start of every code is scanned, and the best are scored in full.

Cells would not do here. Damping takes out what similar streets share, which is all that k-means can find,
so the right view's cell is often far from the query. The start of a code tells much more than its cell.
"""

from collections.abc import Sequence

import faiss
import numpy as np

from streetloc.arrays import Bytes, Floats, Ints, Mask
from streetloc.index_build.cells import new_lists, search_lists
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.shards import Shard

WHOLE_CODES_UP_TO = 50_000
"""Below this many views, scanning whole codes takes no longer than the second pass would."""
_SCANNED_PART = 4
_RESCORED_SHARE = 1 / 400
_MIN_RESCORED = 1024


class PooledScan:
    """Searches the codes of `column`, one to a view, by inner product."""

    def __init__(self, shards: Sequence[Shard], column: str, codebook: Codebook) -> None:
        self._codebook = codebook
        views, code_bytes = sum(shard.view_count for shard in shards), codebook.quantizer.code_size
        whole = views <= WHOLE_CODES_UP_TO
        scanned_bytes = code_bytes if whole else code_bytes // _SCANNED_PART
        self._rescored = 0 if whole else max(round(views * _RESCORED_SHARE), _MIN_RESCORED)
        start = Codebook(codebook.centroids[: scanned_bytes * 8 // codebook.quantizer.nbits]).quantizer
        self._only_cell = faiss.IndexFlatIP(start.d)
        self._only_cell.add(np.ones((1, start.d), np.float32))
        self._codes: Bytes = np.empty((views, code_bytes), np.uint8)
        first = 0
        for shard in shards:
            self._codes[first : first + shard.view_count] = shard.column(column)
            first += shard.view_count
        # Faiss's flat scan cannot be limited to an area in every release; a single inverted list can.
        lists = new_lists(self._only_cell, start)
        lists.add_sa_codes(np.ascontiguousarray(self._codes[:, :scanned_bytes]), np.arange(views))
        self._starts = faiss.IndexIVFPQFastScan(lists) if start.nbits == 4 else lists

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""
        wanted, options = max(2 * count, self._rescored), faiss.SearchParametersIVF()
        _, found = search_lists(self._starts, vectors[:, : self._starts.d], wanted, allowed, options)
        results = [
            self._rescore(vector, np.sort(views[views >= 0]), count)
            for vector, views in zip(vectors, found, strict=True)
        ]
        return np.stack([result[0] for result in results]), np.stack([result[1] for result in results])

    def _rescore(self, vector: Floats, views: Ints, count: int) -> tuple[Floats, Ints]:
        quantizer = self._codebook.quantizer
        exact = faiss.IndexPQ(quantizer.d, quantizer.M, quantizer.nbits, faiss.METRIC_INNER_PRODUCT)
        exact.pq, exact.is_trained = quantizer, True
        exact.add_sa_codes(self._codes[views])
        similarities, rows = exact.search(np.ascontiguousarray(vector[None], np.float32), count)
        return similarities[0], np.append(views, -1)[rows[0]]
