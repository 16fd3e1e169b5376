"""Searching an archive by example, and locating photos among its tiles."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from streetloc.archive.items import Item, load_item
from streetloc.archive.rasters import Window
from streetloc.archive.space import DIMENSIONS, Space, with_feedback
from streetloc.archive.stored import StoredArchive
from streetloc.areas import Circle
from streetloc.arrays import Floats
from streetloc.errors import InputError, StoreError
from streetloc.features.runtime import choose_device
from streetloc.features.whole_images import ImageFeatures
from streetloc.geodesy import distance_m
from streetloc.query.results import Candidate, Location, check_top
from streetloc.sources.record import Problem

Image = Path | str


@dataclass(frozen=True, slots=True)
class Similar:
    """An image of the archive, or a tile: the `window` (left, top, width, height) of the file at `path`."""

    id: str
    path: str
    window: Window | None
    lat: float | None
    lon: float | None
    score: float


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The images most like `image`, best first, or the `error` that kept it from being read."""

    image: str
    candidates: list[Similar] = field(default_factory=list)
    error: str | None = None


class Archive:
    """An open archive and its model. Keep it to search many times."""

    def __init__(self, archive: Path | str, *, device: str = "auto") -> None:
        self._folder, self._device = Path(archive), choose_device(device)
        self._stored = StoredArchive.read(self._folder)
        self._space = Space(self._stored.arrays)
        del self._stored.arrays["codes"]  # Faiss has its own copy.

    def search(
        self,
        images: Iterable[Image],
        *,
        top: int = 10,
        more: Sequence[Image] = (),
        less: Sequence[Image] = (),
    ) -> Iterator[SearchResult]:
        """Yield what is like each image, and more or less like the examples. Any of them may be a tile's id."""
        check_top(top)
        space, names = self._space, list(map(str, images))
        wanted, unwanted = self._examples(more), self._examples(less)
        rejected = {str(Path(name).absolute()) for name in less}
        for name, vector in zip(names, self._vectors(names), strict=True):
            if isinstance(vector, Problem):
                yield SearchResult(name, error=f"{name}: {vector.detail}")
                continue
            [scores], [numbers] = space.rank(with_feedback(vector, wanted, unwanted), top + len(rejected))
            found = (
                Similar(item.id, item.path, item.window, item.lat, item.lon, round(score, 4))
                for item, score in zip((self._stored.items[n] for n in numbers), scores.tolist(), strict=True)
            )
            yield SearchResult(name, [similar for similar in found if similar.id not in rejected][:top])

    def locate_all(
        self, photos: Iterable[Image], *, top: int = 5, near: Circle | None = None
    ) -> Iterator[Location]:
        """Yield the tile that each ground or drone photo matches best. Such an answer is always `uncertain`."""
        from streetloc.archive.cross_view import CrossView, cut_sectors

        check_top(top)
        stored, names = self._stored, list(map(str, photos))
        if not stored.cross_view:
            raise StoreError(f"{self._folder}: locating in an archive needs one built with --cross-view")
        model, view = CrossView.from_weights(stored.arrays), stored.cross_view["view"]
        numbers, tiles = np.arange(len(stored.items)), stored.arrays["sectors"]
        if near:
            places = np.array([(item.lat, item.lon) for item in stored.items])
            numbers = numbers[distance_m(near.lat, near.lon, *places.T) <= near.radius_m]
            tiles = tiles[numbers]
        seen = self._describe(names, lambda features: cut_sectors(features.grid, view))
        for name, sectors in zip(names, seen, strict=True):
            if isinstance(sectors, Problem):
                yield Location(name, "error", error=f"{name}: {sectors.detail}")
            elif not len(numbers):
                yield Location(name, "no_match")
            else:
                order, scores = model.rank(sectors, tiles)
                best = [
                    _candidate(stored.items[n], s) for n, s in zip(numbers[order[:top]], scores, strict=False)
                ]
                yield Location(name, "uncertain", best[0].lat, best[0].lon, candidates=best)

    def _describe(
        self, names: list[str], keep: Callable[[ImageFeatures], Floats]
    ) -> Iterator[Floats | Problem]:
        return self._stored.encoder.describe(map(Item, names), load_item, keep, self._device)

    @cached_property
    def _tiles(self) -> dict[str, int]:
        return {item.id: number for number, item in enumerate(self._stored.items) if item.window}

    def _vectors(self, names: list[str]) -> Iterator[Floats | Problem]:
        """Yield each image's expanded vector, (1, dimensions)."""
        tiles = [self._tiles.get(str(Path(name).absolute())) if "#" in name else None for name in names]
        files = [name for name, tile in zip(names, tiles, strict=True) if tile is None]
        described = self._describe(files, lambda features: self._space.reduce(features.mean[None]))
        for tile in tiles:
            own = next(described) if tile is None else self._space.vectors(np.array([tile]))
            yield own if isinstance(own, Problem) else self._space.expand(own)

    def _examples(self, images: Sequence[Image]) -> Floats:
        vectors: list[Floats] = [np.zeros((0, 2 * DIMENSIONS), np.float32)]
        for vector in self._vectors(list(map(str, images))):
            if isinstance(vector, Problem):
                raise InputError(f"{vector.path}: {vector.detail}")
            vectors.append(vector)
        return np.concatenate(vectors)


def _candidate(item: Item, score: float) -> Candidate:
    return Candidate(
        item.id, item.lat or 0.0, item.lon or 0.0, round(float(score), 3), 0, item.path, *[None] * 3
    )
