"""What a retriever does to shortlist reference views, from fitting to searching."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import faiss
import numpy as np

from streetloc.arrays import Floats, Ints, Mask, beside
from streetloc.features.local import Features, padded
from streetloc.index_build.batch import Columns
from streetloc.index_build.files import Arrays
from streetloc.index_build.shards import Shard
from streetloc.progress import Progress


@dataclass(frozen=True, slots=True)
class Hit:
    """A view on the shortlist. `voters` are the query features that found it, where features vote."""

    view: int
    score: float
    voters: Ints | None = None


class Lists(Protocol):
    """The codes of an open index, ready to be searched by inner product."""

    def search(self, vectors: Floats, count: int, allowed: Mask | None = None) -> tuple[Floats, Ints]:
        """Return similarities and view numbers, (vectors, count), best first and padded with view -1."""


class Retriever:
    """Made from a recipe and the arrays that are fitted so far, which may be on a device.

    Unless it says otherwise, it uses the local codes alone, so it fits and stores nothing of its own.
    """

    window = 1
    """How many adjacent views of a panorama are searched and verified as one."""

    def describe(
        self, views: Sequence[Features], local: Floats, _weights: Floats, _windows: Floats, /
    ) -> Any:
        """Return each feature's merit, (views, n), and each window's vector, (views, any length)."""
        return beside(local, padded([view.strength for view in views])), local[:, 0, :0]

    def fit(self, _vectors: Iterable[Floats], /) -> Arrays:
        """Return the arrays to add to the fit, given the sample's vectors."""
        return {}

    def encode(self, _vectors: Floats, /) -> Columns:
        """Return the columns to add to a batch."""
        return {}

    def update(self, _shards: Sequence[Shard], _old: Path | None, _progress: Progress, /) -> Arrays:
        """Return the arrays of the index's `cells` file, if it needs one."""
        return {}

    def open(self, shards: Sequence[Shard], cells: Path | None, previous: Lists | None, /) -> Lists:
        """Load what is searched. `previous` is an earlier commit's with the same fit, and is still in use."""
        raise NotImplementedError

    def shortlist(
        self, lists: Lists, local: Floats, vector: Floats, n: int, area: Mask | None, /
    ) -> list[Hit]:
        """Return the best `n` views in `area` for a query's descriptors and vector."""
        raise NotImplementedError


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
