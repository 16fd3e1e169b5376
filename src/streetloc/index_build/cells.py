"""The inverted index of local features: k-means cells, found through HNSW, that list PQ codes.

Codes do not depend on their cell, so cells are fitted again as an index grows, from the codes alone.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Floats, Ints, Mask
from streetloc.features.reduction import unit
from streetloc.index_build.codebooks import Codebook, k_means
from streetloc.index_build.shards import Shard
from streetloc.progress import Progress

MAX_CELLS = 2**16
_HNSW_LINKS = 32
_POINTS_PER_CELL = 32
_MAX_TRAINING_FLOATS = 2**27
_GROWTH = 4
_SCANNED_FEATURES = 2000


def count_cells(entries: int) -> int:
    """Return a power of two that suits the number of codes; 1 while a search would scan them all anyway."""
    if entries <= _SCANNED_FEATURES:
        return 1
    return int(min(2 ** round(math.log2(4 * math.sqrt(entries))), MAX_CELLS))


def update_cells(
    shards: Sequence[Shard],
    column: str,
    codebook: Codebook,
    old: Mapping[str, NDArray[Any]],
    progress: Progress,
) -> dict[str, NDArray[Any]]:
    """Return the tensors of a cells file: `centroids`, their `graph`, and each shard's cell numbers."""
    entries = sum(int(shard.starts[column][-1]) for shard in shards)
    count = count_cells(entries)
    if not old or not count / _GROWTH < len(old["centroids"]) < count * _GROWTH:
        old = _fit_cells(shards, column, codebook, count, entries)
    cells = {key: old[key] for key in ("centroids", "graph")}
    finder = _load_finder(cells)
    for shard in progress(shards, "Listing", len(shards)):
        cells[shard.path.stem] = _cells_of(shard, column, codebook, old, finder)
    return cells


class InvertedIndex:
    """Searches the codes of `column` by inner product; ids are view numbers across `shards`."""

    def __init__(
        self, shards: Sequence[Shard], column: str, codebook: Codebook, cells: Mapping[str, NDArray[Any]]
    ) -> None:
        quantizer = codebook.quantizer
        cells = cells or _one_cell(quantizer.d)
        self._finder = _load_finder(cells)
        self._lists = lists = new_lists(self._finder, quantizer)
        first = 0
        for shard in shards:
            numbers = _cells_of(shard, column, codebook, cells, self._finder).astype("<u2")
            prefixes = numbers.view(np.uint8).reshape(-1, 2)[:, : lists.coarse_code_size()]
            views = first + np.repeat(np.arange(shard.view_count), np.diff(shard.starts[column]))
            lists.add_sa_codes(np.hstack([prefixes, shard.column(column)]), views)
            first += shard.view_count

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""
        cells, entries = self._lists.nlist, max(self._lists.ntotal, 1)
        scanned = _SCANNED_FEATURES / (1 if allowed is None else max(allowed.mean(), 1e-9))
        options = limit_to(allowed)
        options.nprobe = min(math.ceil(cells * scanned / entries), cells)
        options.quantizer_params = walk = faiss.SearchParametersHNSW()
        walk.efSearch = max(2 * options.nprobe, 32)
        similarities, views = self._lists.search(
            np.ascontiguousarray(vectors, np.float32), count, params=options
        )
        return similarities, views


def new_lists(finder: faiss.Index, quantizer: faiss.ProductQuantizer) -> faiss.IndexIVFPQ:
    """Return an empty list for each of `finder`'s cells, to hold codes that do not depend on their cell."""
    metric = faiss.METRIC_INNER_PRODUCT
    lists = faiss.IndexIVFPQ(finder, quantizer.d, finder.ntotal, quantizer.M, quantizer.nbits, metric)
    lists.by_residual, lists.pq, lists.is_trained = False, quantizer, True
    return lists


def limit_to(allowed: Mask | None) -> faiss.SearchParametersIVF:
    """Return the options of a search among the `allowed` ids."""
    if allowed is None:
        return faiss.SearchParametersIVF()
    # Every release of Faiss keeps alive what a constructor is given.
    return faiss.SearchParametersIVF(sel=faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little")))


def _fit_cells(
    shards: Sequence[Shard], column: str, codebook: Codebook, count: int, entries: int
) -> dict[str, NDArray[Any]]:
    dimensions = codebook.quantizer.d
    if count == 1:
        return _one_cell(dimensions)
    step = math.ceil(entries / min(count * _POINTS_PER_CELL, _MAX_TRAINING_FLOATS // dimensions))
    points = codebook.decode(np.concatenate([shard.column(column)[::step].copy() for shard in shards]))
    return _with_graph(k_means(points, count, spherical=True))


def _one_cell(dimensions: int) -> dict[str, NDArray[Any]]:
    return _with_graph(unit(np.ones((1, dimensions), np.float32)))


def _with_graph(centroids: Floats) -> dict[str, NDArray[Any]]:
    finder = faiss.IndexHNSWFlat(centroids.shape[1], _HNSW_LINKS, faiss.METRIC_INNER_PRODUCT)
    finder.add(centroids)
    writer = faiss.VectorIOWriter()
    faiss.write_index(finder, writer, faiss.IO_FLAG_SKIP_STORAGE)
    return {"centroids": centroids, "graph": faiss.vector_to_array(writer.data)}


def _load_finder(cells: Mapping[str, NDArray[Any]]) -> faiss.IndexHNSW:
    finder = faiss.deserialize_index(cells["graph"], faiss.IO_FLAG_SKIP_STORAGE)
    storage = faiss.IndexFlatIP(finder.d)
    storage.add(cells["centroids"])
    finder.storage, finder.own_fields, finder.referenced_objects = storage, False, [storage]
    return finder


def _cells_of(
    shard: Shard, column: str, codebook: Codebook, known: Mapping[str, NDArray[Any]], finder: faiss.IndexHNSW
) -> Ints:
    if shard.path.stem in known:
        return known[shard.path.stem]
    codes = shard.column(column)
    if finder.ntotal == 1 or not len(codes):
        return np.zeros(len(codes), np.uint16)
    # A matrix product beats walking the graph while there are few cells.
    searcher = finder.storage if finder.ntotal <= 4096 else finder
    return np.asarray(searcher.assign(codebook.decode(codes), 1)[:, 0], np.uint16)
