"""Retrieval by the votes of local features, through k-means cells that HNSW finds and that list PQ codes.

Codes do not depend on their cell, so cells are fitted again as an index grows, from the codes alone.
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.features.reduction import unit
from streetloc.index_build.codebooks import FEW_CENTROIDS, Codebook, k_means, new_graph
from streetloc.index_build.files import Arrays, from_arrays, read_arrays
from streetloc.index_build.inverted import SCANNED_FEATURES, InvertedIndex, list_run, name_runs
from streetloc.index_build.retriever import Hit, Lists, Retriever
from streetloc.index_build.shards import Mapped, Shard
from streetloc.progress import Progress

MAX_CELLS = 2**16
_POINTS_PER_CELL = 32
_MAX_TRAINING_FLOATS = 2**27
_GROWTH = 4


class VoteRetriever(Retriever):
    """Each query feature votes for the views of its nearest neighbours."""

    def __init__(self, recipe: Any, fit: Arrays) -> None:
        self._neighbours, self.codebook = recipe.search.neighbours, from_arrays(Codebook, fit, "local_codes.")

    def update(self, shards: Sequence[Shard], stored: Path | None, progress: Progress) -> Arrays:
        """Return the `centroids`, their `graph`, each shard's cell numbers, and the lists of each full run."""
        features = sum(int(shard.starts("codes")[-1]) for shard in shards)
        count, old = count_cells(features), _read(stored)
        if not old or not count / _GROWTH < len(old["centroids"]) < count * _GROWTH:
            old = _fit_cells(shards, self.codebook, count, features)
        finder, listing = _load_finder(old), progress(shards, "Listing", len(shards))
        arrays = {shard.path.stem: _cells_of(shard, self.codebook, old, finder) for shard in listing}
        for name, run in name_runs(shards, old).items():
            if name in old:
                arrays |= {key: old[key] for key in (name, f"{name}.starts")}
            else:
                arrays |= list_run(name, np.concatenate([arrays[s.path.stem] for s in run]), finder.ntotal)
        return {"centroids": old["centroids"], "graph": old["graph"], **arrays}

    def open(self, shards: Sequence[Shard], cells: Path | None, _: Lists | None = None) -> Lists:
        """Map the lists that are stored, and fill the others."""
        file, runs = Mapped(cells) if cells else None, {}
        if file:
            fitted = {name: file.read(name) for name in ("centroids", "graph")}
            runs = {name: run for name, run in name_runs(shards, fitted).items() if name in file.arrays}
        if file and runs:  # Their names vouch for what is fitted, so the large file need not be read whole.
            mapped = {shard.path.stem for run in runs.values() for shard in run}
            others = ({shard.path.stem for shard in shards} - mapped) & file.arrays.keys()
            known: Arrays = fitted | {name: file.read(name) for name in others}
        else:
            known = _read(cells) or _fit_cells(shards, self.codebook, 1, 0)
        finder = _load_finder(known)
        cells_of = partial(_cells_of, codebook=self.codebook, known=known, finder=finder)
        return InvertedIndex(shards, self.codebook, finder, cells_of, runs, file)

    def shortlist(self, lists: Lists, local: Floats, _: Floats, n: int, area: Mask | None) -> list[Hit]:
        """Return the views with most votes."""
        return count_votes(lists.search(local, self._neighbours, area)[1], n)


def count_votes(neighbours: Ints, count: int) -> list[Hit]:
    """Give a view one vote from each feature that has a neighbour in it. `neighbours` is padded with -1."""
    ballots = np.unique(neighbours * len(neighbours) + np.arange(len(neighbours))[:, None])
    voted, voters = np.divmod(ballots[ballots >= 0], len(neighbours))
    views, starts, votes = np.unique(voted, return_index=True, return_counts=True)
    best = np.argsort(-votes, kind="stable")[:count]
    return [Hit(int(views[n]), float(votes[n]), voters[starts[n] : starts[n] + votes[n]]) for n in best]


def count_cells(features: int) -> int:
    """Return a power of two that suits the number of codes; 1 while a search would scan them all anyway."""
    if features <= SCANNED_FEATURES:
        return 1
    return int(min(2 ** round(math.log2(4 * math.sqrt(features))), MAX_CELLS))


def _read(cells: Path | None) -> Arrays:
    return read_arrays(cells.parent, cells.name) if cells else {}


def _fit_cells(shards: Sequence[Shard], codebook: Codebook, count: int, features: int) -> Arrays:
    dimensions = codebook.quantizer.d
    centroids = unit(np.ones((1, dimensions), np.float32))
    if count > 1:
        step = math.ceil(features / min(count * _POINTS_PER_CELL, _MAX_TRAINING_FLOATS // dimensions))
        points = codebook.decode(np.concatenate([shard.read("codes")[::step].copy() for shard in shards]))
        centroids = k_means(points, count, spherical=True)
    finder = new_graph(dimensions)
    finder.add(centroids)
    faiss.write_index(finder, writer := faiss.VectorIOWriter(), faiss.IO_FLAG_SKIP_STORAGE)
    return {"centroids": centroids, "graph": faiss.vector_to_array(writer.data)}


def _load_finder(cells: Arrays) -> faiss.IndexHNSW:
    finder = faiss.deserialize_index(cells["graph"], faiss.IO_FLAG_SKIP_STORAGE)
    storage = faiss.IndexFlatIP(finder.d)
    storage.add(cells["centroids"])
    finder.storage, finder.own_fields, finder.referenced_objects = storage, False, [storage]
    return finder


def _cells_of(shard: Shard, codebook: Codebook, known: Arrays, finder: faiss.IndexHNSW) -> Ints:
    if shard.path.stem in known:
        return known[shard.path.stem]
    codes = shard.read("codes")
    if finder.ntotal == 1 or not len(codes):
        return np.zeros(len(codes), np.uint16)
    searcher = finder.storage if finder.ntotal <= FEW_CENTROIDS else finder
    return np.asarray(searcher.assign(codebook.decode(codes), 1)[:, 0], np.uint16)
