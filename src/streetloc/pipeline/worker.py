"""The work on one shard's pictures: decode, cut, extract, then label or encode."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from streetloc.arrays import Pixels
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError
from streetloc.features.extraction import load_extractor
from streetloc.features.local import Features
from streetloc.features.segmenter import BACKBONE, Segmenter
from streetloc.features.walls import measure_walls
from streetloc.features.weights import Weights
from streetloc.index_build.encoder import Encoder
from streetloc.index_build.shards import Entry, View
from streetloc.pipeline.plan import unreadable
from streetloc.preprocessing.views import Frame, count_views, load_views
from streetloc.sources.record import Problem, Record
from streetloc.workers import batched, ordered_map

Finish = Callable[[dict[Frame, Pixels], list[Features]], list[View]]


class Runner(Protocol):
    """Works through pictures in order: a `Worker`, or a cluster of them."""

    def sample(self, records: Sequence[Record]) -> Iterator[Entry | Problem]:
        """Yield each picture's raw features."""

    def encode(self, records: Sequence[Record], encoder: Encoder) -> Iterator[Entry | Problem]:
        """Yield each picture as a shard stores it."""


class Worker:
    """Holds one copy of the models."""

    def __init__(self, recipe: Recipe, weights: Weights, device: str, cache: Path | None = None) -> None:
        self._recipe, self._device = recipe, device
        self._extract = load_extractor(recipe.features, device, weights, cache=cache)

    def sample(self, records: Sequence[Record]) -> Iterator[Entry | Problem]:
        """Yield each picture's raw features, labelled if the recipe has a filter to fit."""
        segment = (
            self._segmenter
            if self._recipe.filter.keep != "all" and not self._recipe.filter.classifier
            else None
        )

        def finish(views: dict[Frame, Pixels], features: list[Features]) -> list[View]:
            raw = [View(found.to_arrays()) for found in features]
            for view, labels in zip(
                raw, segment(list(views.values()), features) if segment else (), strict=False
            ):
                view["labels"] = labels
            return raw

        return self._run(records, finish)

    def encode(self, records: Sequence[Record], encoder: Encoder) -> Iterator[Entry | Problem]:
        """Yield each picture as a shard stores it."""
        return self._run(
            records, lambda views, found: encoder.encode(dict(zip(views, found, strict=True)), self._recipe)
        )

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._device, shares_backbone=self._recipe.features == BACKBONE)

    def _run(self, records: Sequence[Record], finish: Finish) -> Iterator[Entry | Problem]:
        def work(batch: list[Record]) -> list[Entry | Problem]:
            loaded, results = [], list[Entry | Problem]()
            for record in batch:
                try:
                    loaded.append((record, load_views(record.picture, self._recipe.views)))
                except InputError as error:
                    results.append(unreadable(record, error))
            features = iter(self._extract([pixels for _, views in loaded for pixels in views.values()]))
            for record, views in loaded:
                walls = (measure_walls(*view, self._recipe.views) for view in views.items())
                stored = finish(views, [replace(next(features), walls=own) for own in walls])
                results.append(Entry(record, dict(zip(views, stored, strict=True))))
            return results

        for results in ordered_map(work, split_by_views(records, self._extract.batch)):
            yield from results


def split_by_views(records: Sequence[Record], views: int) -> Iterator[list[Record]]:
    """Yield runs of pictures, each ending once it has `views` views."""
    return batched(records, views, lambda record: count_views(record.picture))
