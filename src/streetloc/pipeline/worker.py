"""The work on pictures: decode and cut, measure, extract, then label or encode."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from streetloc.arrays import Pixels
from streetloc.configs.settings import Recipe, ViewSettings
from streetloc.errors import InputError
from streetloc.features.extraction import load_models
from streetloc.features.local import Features
from streetloc.features.segmenter import Segmenter
from streetloc.features.weights import Weights
from streetloc.index_build.batch import MEASURED, Columns, Item, to_items
from streetloc.index_build.encoder import DeviceEncoder
from streetloc.index_build.files import Arrays
from streetloc.pipeline.plan import unreadable
from streetloc.preprocessing.views import ViewSpec, count_views, load_views
from streetloc.sources.record import Problem, Record
from streetloc.workers import batched, ordered_map

Runner = Callable[[Sequence[Record], Arrays], Iterator[Item | Problem]]
"""Yields pictures in order, encoded by a fit, or raw if that is empty: a `Worker`, or a cluster of them."""


class Worker:
    """Holds one copy of the models."""

    def __init__(self, recipe: Recipe, weights: Weights, device: str, cache: Path | None = None) -> None:
        self._recipe, self._device = recipe, device
        self._extract = load_models(recipe, weights, device, resident=True, cache=cache)

    def __call__(self, records: Sequence[Record], fit: Arrays) -> Iterator[Item | Problem]:
        """Yield each picture as a shard stores it or, with no fit yet, as the sample does."""
        encode, settings = DeviceEncoder(self._recipe, fit), self._recipe.filter
        segment = None if fit or settings.keep == "all" or settings.classifier else self._segmenter

        def work(run: list[Record]) -> list[Item | Problem]:
            loaded, measured, problems = _load(run, self._recipe.views)
            if not loaded:
                return [*problems]
            pixels = [view for views in loaded.values() for view in views.values()]
            features = [found if fit else found.on_host() for found in self._extract(pixels)]
            found = iter(features)
            pictures = [{spec: next(found) for spec in views} for views in loaded.values()]
            columns = encode(pictures) if fit else _raw(features)
            labels = {"labels": segment(pixels, features)} if segment else {}
            items = to_items(list(loaded), list(map(list, pictures)), {**columns, **measured, **labels})
            return [*problems, *items]

        for results in ordered_map(work, split_by_views(records, self._extract.batch)):
            yield from results

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._recipe.filter.segmenter, self._recipe.features, self._device)


def split_by_views(records: Sequence[Record], views: int) -> Iterator[list[Record]]:
    """Yield runs of pictures, each ending once it has `views` views."""
    return batched(records, views, lambda record: count_views(record.picture))


def _load(
    records: Sequence[Record], settings: ViewSettings
) -> tuple[dict[Record, dict[ViewSpec, Pixels]], Columns, list[Problem]]:
    loaded, problems = {}, []
    for record in records:
        try:
            loaded[record] = load_views(record.picture, settings)
        except InputError as error:
            problems.append(unreadable(record, error))
    views = [view for own in loaded.values() for view in own.items()]
    measured = {name: [measure(*view, settings) for view in views] for name, measure in MEASURED.items()}
    return loaded, measured, problems


def _raw(features: Sequence[Features]) -> Columns:
    arrays = [found.to_arrays() for found in features]
    return {name: [view[name] for view in arrays] for name in arrays[0]}
