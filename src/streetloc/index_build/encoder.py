"""Turning raw features into what is stored and searched, a batch at a time, on the device that holds the fit."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Bytes, Floats, Ints, Mask, beside, namespace, to_host
from streetloc.configs.settings import Recipe
from streetloc.features.building_filter import BuildingFilter, rank_features, weigh
from streetloc.features.local import Features, padded
from streetloc.features.reduction import Reduction
from streetloc.index_build.batch import Columns
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.files import Arrays, from_arrays
from streetloc.index_build.pooled import PooledRetriever
from streetloc.index_build.retriever import Retriever
from streetloc.index_build.votes import VoteRetriever
from streetloc.preprocessing.views import FLAT, ViewSpec, window_members

RETRIEVERS: dict[str, Callable[..., Retriever]] = {"pooled": PooledRetriever, "votes": VoteRetriever}
Pictures = Sequence[Mapping[ViewSpec, Features]]


@dataclass(frozen=True, slots=True)
class Description:
    """View `v` keeps rows `kept[v]` of its features, the best first.

    `descriptors` (views, n, dimensions) and `weights` (views, n) begin with those. `vectors` are those of the
    window that starts at each view.
    """

    kept: list[Ints]
    descriptors: Floats
    weights: Floats
    vectors: Floats


class Encoder:
    """Applies all that is fitted to a city."""

    def __init__(self, recipe: Recipe, fit: Arrays) -> None:
        self.recipe, self.retriever = recipe, RETRIEVERS[recipe.search.kind](recipe, fit)
        self.filter: BuildingFilter | None = from_arrays(BuildingFilter, fit, "describe.filter.")
        self._reduce: Reduction = from_arrays(Reduction, fit, "describe.local.")
        self._view_codes: Codebook = from_arrays(Codebook, fit, "local_codes.")
        self._photo_codes: Codebook = from_arrays(Codebook, fit, "photo_codes.")

    def describe(self, pictures: Pictures, limit: int | None = None) -> Description:
        """Filter, reduce and pool. A view keeps up to `limit` features, or as many as a reference stores."""
        settings, views = self.recipe.filter, [found for picture in pictures for found in picture.values()]
        raw = beside(self._reduce.mean, padded([view.descriptors for view in views]))
        xp, lengths = namespace(raw), np.array([len(view.xy) for view in views])
        present = beside(raw, np.arange(raw.shape[1]) < lengths[:, None])
        decisions = xp.where(present, self.filter(raw) if self.filter else np.inf, -np.inf)
        local, weights = self._reduce(raw), weigh(decisions, settings) * present
        merit, vectors = self.retriever.describe(views, local, weights, beside(raw, self._windows(pictures)))
        limits = limit or np.where(_are_flat(pictures), settings.photo_features, settings.view_features)
        passing = to_host((decisions > settings.threshold).sum(1))
        counts = passing.clip(settings.min_features, np.minimum(limits, lengths))
        best = rank_features(decisions, merit, settings.threshold)[:, : max(counts.max(), 1)]
        kept = [rows[:count] for rows, count in zip(to_host(best), counts, strict=True)]
        chosen = beside(raw, np.arange(len(views))[:, None]), best
        return Description(kept, local[chosen], weights[chosen], vectors)

    def encode(self, pictures: Pictures) -> Columns:
        """Return the columns that a shard stores of reference pictures."""
        described, flat, codes = self.describe(pictures), _are_flat(pictures), dict[int, Bytes]()
        for codebook, own in (self._photo_codes, flat), (self._view_codes, ~flat):
            if numbers := np.flatnonzero(own).tolist():
                codes |= zip(numbers, codebook.encode(described.descriptors[numbers]), strict=True)
        views = (found for picture in pictures for found in picture.values())
        width, kept = self.recipe.local.code_bytes, described.kept
        return {
            "xy": [np.rint(v.xy[rows] * 255).astype(np.uint8) for v, rows in zip(views, kept, strict=True)],
            # A photo's longer codes take several rows, so that one column holds both kinds.
            "codes": [codes[view][: len(rows)].reshape(-1, width) for view, rows in enumerate(kept)],
            **self.retriever.encode(described.vectors),
        }

    def decode(self, codes: Bytes, count: int) -> Floats:
        """Return the descriptors of a window's `count` features, which quantizing has left a little short."""
        codebook = self._view_codes if len(codes) == count else self._photo_codes
        return codebook.decode(codes.reshape(count, len(codebook.centroids)))

    def _windows(self, pictures: Pictures) -> Floats:
        members, first = np.zeros((sum(map(len, pictures)),) * 2, np.float32), 0
        for specs in map(list, pictures):
            for start in range(len(specs)):
                members[first + start, first:][window_members(specs, start, self.retriever.window)] = 1
            first += len(specs)
        return members


class DeviceEncoder:
    """Encodes features on the device where they lie, so that only codes come back from it."""

    def __init__(self, recipe: Recipe, fit: Arrays) -> None:
        self._fit, self._host, self._lock = fit, Encoder(recipe, fit), threading.Lock()
        self._device: Encoder | None = None

    def __call__(self, pictures: Pictures) -> Columns:
        """Return what `Encoder.encode` does. A batch that the device has no memory for is done on the host."""
        first = next(iter(pictures[0].values())).descriptors
        if namespace(first) is np:
            return self._host.encode(pictures)
        with self._lock, suppress(namespace(first).OutOfMemoryError):
            if self._device is None:
                fit = {name: beside(first, array.copy()) for name, array in self._fit.items()}
                self._device = Encoder(self._host.recipe, fit)
            return self._device.encode(pictures)
        parts = [self([{spec: found.on_host() for spec, found in views.items()}]) for views in pictures]
        return {name: [rows for part in parts for rows in part[name]] for name in parts[0]}


def _are_flat(pictures: Pictures) -> Mask:
    return np.array([spec.slot == FLAT for picture in pictures for spec in picture])
