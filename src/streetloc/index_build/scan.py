"""Searching pooled vectors: the first half of every code is scanned, and the best are scored in full.

Cells would not do here. Partial whitening takes out what similar streets share, which is all that k-means can find,
so the right view's cell is often far from the query. Half of a code tells much more than its cell.
"""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from streetloc.arrays import Bytes, Floats, Ints, Mask
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.files import Arrays
from streetloc.index_build.retriever import limit_to, new_lists
from streetloc.index_build.shards import Mapped, Shard, allow_open_files, gather_rows
from streetloc.workers import ordered_map

WHOLE_CODES_UP_TO = 100_000
"""Up to this many views, scanning whole codes takes no longer than a second pass would."""
PART_SHARDS = 50
_RESCORED_SHARE = 1 / 100


def lay_out(shards: Sequence[Shard], codebook: Codebook) -> Arrays:
    """Return each part's blocks by its name, for an index so large that making them would delay a start."""
    start, parts = _deal(shards, codebook)
    if start.d == codebook.quantizer.d:
        return {}
    return dict(ordered_map(lambda name: (name, _Part(name, parts[name], start).blocks()), parts))


class PooledScan:
    """Searches the 4-bit `pooled` codes, one to a view.

    Parts come from a `previous` scan or from the `stored` result of `lay_out`, if their shards are the same.
    """

    def __init__(
        self, shards: Sequence[Shard], codebook: Codebook, stored: Path | None = None, previous: Any = None
    ) -> None:
        start, parts = _deal(shards, codebook)
        known, file = previous.parts if previous else {}, Mapped(stored) if stored else None
        self._map = map if len(parts) == 1 else ordered_map
        allow_open_files(2 * len(shards))  # A server holds the last commit while it opens the next.
        loaded = list(self._map(lambda name: known.get(name) or _Part(name, parts[name], start, file), parts))
        self.parts: dict[str, _Part] = dict(zip(parts, loaded, strict=True))
        self._codes = [loaded[n % len(parts)].codes[n // len(parts)] for n in range(len(shards))]
        self._firsts = np.cumsum([0, *(shard.view_count for shard in shards)])
        views = np.split(np.arange(self._firsts[-1]), self._firsts[1:-1])
        self._views = [np.concatenate([*views[n :: len(parts)], [-1]]) for n in range(len(parts))]
        self._exact = _by_bytes(codebook).quantizer
        self._rescored = 0 if start.d == self._exact.d else int(self._firsts[-1] * _RESCORED_SHARE)

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""
        rescored = max(self._rescored, 2 * count)
        each = min(max(2 * rescored // len(self.parts), 2 * count), rescored)

        def scan(part: tuple[_Part, Ints]) -> tuple[Floats, Ints]:
            scores, rows = part[0].search(vectors, each, None if allowed is None else allowed[part[1][:-1]])
            return scores, part[1][rows]

        found = self._map(scan, zip(self.parts.values(), self._views, strict=True))
        scores, views = (np.hstack(columns) for columns in zip(*found, strict=True))
        views = np.take_along_axis(views, np.argpartition(-scores, rescored - 1)[:, :rescored], 1)
        best = [self._rescore(*pair, count) for pair in zip(vectors, views, strict=True)]
        return np.array([scores for scores, _ in best]), np.array([views for _, views in best])

    def _rescore(self, vector: Floats, views: Ints, count: int) -> tuple[Floats, Ints]:
        views, heap = np.sort(views[views >= 0]), faiss.ResultHeap(1, count, keep_max=True)
        if len(views):
            query, codes = (
                np.ascontiguousarray(vector, np.float32),
                gather_rows(self._codes, self._firsts, views),
            )
            self._exact.search_ip(
                faiss.swig_ptr(query), 1, faiss.swig_ptr(codes), len(codes), heap.heaps, False
            )
        heap.finalize()
        scores, views = heap.D[0], np.append(views, -1)[heap.I[0]]
        order = np.lexsort((views, -scores))
        return scores[order], views[order]


class _Part:
    """Some shards' mapped `codes`, and the start of each in the blocks that Faiss's FastScan reads."""

    def __init__(
        self, name: str, shards: Sequence[Shard], start: faiss.ProductQuantizer, stored: Mapped | None = None
    ) -> None:
        self.codes, count = [shard.map("pooled") for shard in shards], sum(s.view_count for s in shards)
        # Faiss's flat scan cannot be limited to an area in every release; a single inverted list can.
        self._only_cell = faiss.IndexFlatIP(start.d)
        self._only_cell.add(np.ones((1, start.d), np.float32))
        lists = new_lists(self._only_cell, start)
        if stored and name in stored.arrays:
            self._index = faiss.IndexIVFPQFastScan(lists)
            self._index.invlists.resize(0, count)
            self._index.ntotal = count
            faiss.rev_swig_ptr(self._index.invlists.get_ids(0), count)[:] = np.arange(count)
            self._blocks()[:] = stored.map(name)[:]
        else:
            starts = np.concatenate([codes[:, : start.code_size] for codes in self.codes])
            lists.add_sa_codes(starts, np.arange(count))
            self._index = faiss.IndexIVFPQFastScan(lists)
        # Faiss would keep the plain copy alive, though only its slow reference search reads that.
        self._index.orig_invlists, self._index.referenced_objects = None, []

    def blocks(self) -> Bytes:
        return self._blocks().copy()

    def search(self, vectors: Floats, count: int, allowed: Mask | None) -> tuple[Floats, Ints]:
        scores, rows = self._index.search(vectors[:, : self._index.d], count, params=limit_to(allowed))
        return scores, rows

    def _blocks(self) -> Bytes:
        """Return Faiss's own memory. Its files hold the same layout, so releases keep it."""
        lists = faiss.downcast_InvertedLists(self._index.invlists)
        size = math.ceil(self._index.ntotal / lists.n_per_block) * lists.block_size
        return np.asarray(faiss.rev_swig_ptr(lists.get_codes(0), size))


def _deal(
    shards: Sequence[Shard], codebook: Codebook
) -> tuple[faiss.ProductQuantizer, dict[str, Sequence[Shard]]]:
    """Return the quantizer of what is scanned, and the shards of each part under a name that covers both."""
    whole = sum(shard.view_count for shard in shards) <= WHOLE_CODES_UP_TO
    start = Codebook(codebook.centroids[: None if whole else len(codebook.centroids) // 2]).quantizer
    # Dealing shards out in turn spreads each district over all the parts, and a new shard changes only one.
    count = 2 ** max(math.ceil(math.log2(len(shards) / PART_SHARDS)), 0)
    parts = [shards[part::count] for part in range(count)]
    names = (str([n, start.d, *(shard.path.name for shard in own)]) for n, own in enumerate(parts))
    return start, {
        hashlib.sha256(name.encode()).hexdigest(): own for name, own in zip(names, parts, strict=True)
    }


def _by_bytes(codebook: Codebook) -> Codebook:
    """Return the 8-bit codebook that reads the same codes, with half the look-ups."""
    low, high = codebook.centroids[::2], codebook.centroids[1::2]
    return Codebook(np.concatenate([np.tile(low, (1, 16, 1)), np.repeat(high, 16, axis=1)], axis=2))
