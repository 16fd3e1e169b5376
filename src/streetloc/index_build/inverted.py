"""Inverted lists of local codes. A large index keeps most of them on disk, and reads only the cells it probes.

Each run of consecutive shards has a stored list of its features for each cell. Shards outside any such run are
loaded whole.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import faiss
import numpy as np

from streetloc.arrays import Bytes, Floats, Ints, Mask, spans
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.files import Arrays
from streetloc.index_build.retriever import limit_to, new_lists
from streetloc.index_build.shards import Mapped, Shard, allow_open_files, gather_rows
from streetloc.workers import ordered_map

RUN_SHARDS = 16
SCANNED_FEATURES = 2000


class Entries(NamedTuple):
    """Features to list: the cell, code and view of each."""

    cells: Ints
    codes: Bytes
    views: Ints


def name_runs(shards: Sequence[Shard], cells: Arrays) -> dict[str, Sequence[Shard]]:
    """Return each full run under a name that covers its shards, and the `centroids` and `graph` of `cells`."""
    fitted = hashlib.sha256(cells["centroids"].tobytes() + cells["graph"].tobytes()).hexdigest()
    runs = (run for run in batched(shards, RUN_SHARDS, strict=False) if len(run) == RUN_SHARDS)
    return {
        hashlib.sha256(str([fitted, *(s.path.name for s in run)]).encode()).hexdigest(): run for run in runs
    }


def list_run(name: str, cells: Ints, count: int) -> Arrays:
    """Return a run's feature numbers in the order of their `cells`, and where each of the `count` lists starts."""
    features = np.argsort(cells, kind="stable").astype("<u4").view(np.uint8).reshape(-1, 4)
    return {name: features, f"{name}.starts": np.append(0, np.bincount(cells, minlength=count).cumsum())}


class InvertedIndex:
    """Searches the `runs` that the `stored` file lists, and the other shards, whose cells `cells_of` gives."""

    def __init__(
        self,
        shards: Sequence[Shard],
        codebook: Codebook,
        finder: faiss.IndexHNSW,
        cells_of: Callable[[Shard], Ints],
        runs: dict[str, Sequence[Shard]],
        stored: Mapped | None,
    ) -> None:
        self._finder, self._quantizer = finder, codebook.quantizer
        self._features = max(sum(int(shard.starts("codes")[-1]) for shard in shards), 1)
        firsts = dict(zip(shards, np.cumsum([0, *(shard.view_count for shard in shards)]), strict=False))
        allow_open_files(3 * len(shards))
        self._runs = [_Run(name, run, firsts[run[0]], stored) for name, run in runs.items() if stored]
        mapped = {shard for run in runs.values() for shard in run}
        self._loaded = self._fill(
            Entries(cells_of(shard), shard.read("codes"), firsts[shard] + _views_of_features(shard))
            for shard in shards
            if shard not in mapped
        )

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""
        cells = self._finder.ntotal
        scanned = SCANNED_FEATURES / (1 if allowed is None else max(allowed.mean(), 1e-9))
        options = limit_to(allowed)
        options.nprobe = min(math.ceil(cells * scanned / self._features), cells)
        options.quantizer_params = walk = faiss.SearchParametersHNSW()
        walk.efSearch = max(2 * options.nprobe, 32)
        if not self._runs:
            similarities, views = self._loaded.search(vectors, count, params=options)
            return similarities, views
        found = self._finder.search(vectors, options.nprobe, params=walk)[1]
        probed = np.unique(found[found >= 0])
        read = self._fill(ordered_map(lambda run: run.entries(probed, allowed), self._runs))
        best = faiss.ResultHeap(len(vectors), count, keep_max=True)
        for lists in self._loaded, read:
            best.add_result(*lists.search(vectors, count, params=options))
        best.finalize()
        return best.D, best.I

    def _fill(self, parts: Iterable[Entries]) -> faiss.IndexIVFPQ:
        lists = new_lists(self._finder, self._quantizer)
        for cells, codes, views in parts:
            prefixes = cells.astype("<u2").view(np.uint8).reshape(-1, 2)[:, : lists.coarse_code_size()]
            lists.add_sa_codes(np.hstack([prefixes, codes]), views)
        return lists


class _Run:
    def __init__(self, name: str, shards: Sequence[Shard], first_view: int, stored: Mapped) -> None:
        self._features, self._starts = stored.map(name), stored.read(f"{name}.starts")
        self._codes, self._first_view = [shard.map("codes") for shard in shards], first_view
        self._shard_starts = np.cumsum([0, *(int(shard.starts("codes")[-1]) for shard in shards)])
        self._counts = np.concatenate([np.diff(shard.starts("codes")) for shard in shards]).astype(int)

    def entries(self, cells: Ints, allowed: Mask | None) -> Entries:
        """Read what some cells hold of the `allowed` views."""
        if allowed is not None and not (allowed := allowed[self._first_view :][: len(self._counts)]).any():
            cells = cells[:0]
        lengths = self._starts[cells + 1] - self._starts[cells]
        rows = spans(self._starts[cells + 1], lengths)
        features, cells = self._features[rows].view("<u4")[:, 0], np.repeat(cells, lengths)
        if allowed is not None:
            inside = np.repeat(allowed, self._counts)[features]
            features, cells = features[inside], cells[inside]
        order = features.argsort()
        features = features[order].astype(int)
        views = self._first_view + self._counts.cumsum().searchsorted(features, "right")
        return Entries(cells[order], gather_rows(self._codes, self._shard_starts, features), views)


def _views_of_features(shard: Shard) -> Ints:
    return np.repeat(np.arange(shard.view_count), np.diff(shard.starts("codes")))
