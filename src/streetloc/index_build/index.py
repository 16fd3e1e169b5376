"""A stored index, opened for reading."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from streetloc.areas import Circle
from streetloc.arrays import Bytes, Floats, Mask
from streetloc.configs.recipes import parse_recipe
from streetloc.errors import StoreError
from streetloc.features.weights import Weights
from streetloc.geodesy import distance_m
from streetloc.index_build.encoder import Encoder
from streetloc.index_build.files import read_arrays, read_sound
from streetloc.index_build.manifest import LIVE, Manifest, on_latest
from streetloc.index_build.retriever import Lists
from streetloc.index_build.shards import Shard
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import window_camera, window_members, window_points
from streetloc.sources.record import Record


@dataclass(frozen=True, slots=True)
class Window:
    """Adjacent views of one reference picture: `points` (n, 2) are in the pixels of `camera`."""

    picture: int
    camera: Camera
    points: Floats
    codes: Bytes


class Index:
    """One committed state of an index. It keeps answering whatever a writer does afterwards."""

    def __init__(self, folder: Path, manifest: Manifest, previous: Index | None = None) -> None:
        if not manifest.fit or not manifest.shards:
            raise StoreError(f"{folder} holds no images; run `streetloc build` on it to the end")
        self.folder, self.manifest = folder, manifest
        self.recipe = parse_recipe(manifest.recipe, str(folder / LIVE))
        self.encoder = Encoder(self.recipe, read_arrays(folder, manifest.fit))
        previous = previous if previous and previous.manifest.fit == manifest.fit else None
        known = dict(zip(previous.manifest.shards, previous.shards, strict=True)) if previous else {}
        self._number([known.get(file) or Shard(folder / file.name) for file in manifest.shards])
        cells = folder / manifest.cells if manifest.cells else None
        self.lists: Lists = self.encoder.retriever.open(
            self.shards, cells, previous.lists if previous else None
        )

    def _number(self, shards: list[Shard]) -> None:
        self.shards = shards
        self.lat_lon = np.concatenate([shard.lat_lon for shard in self.shards])
        self._first_pictures = np.cumsum([0, *(len(shard.lat_lon) for shard in self.shards)])
        counts = np.concatenate([shard.view_counts for shard in self.shards])
        self.picture_of_view = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self._first_views = np.cumsum(counts) - counts

    @property
    def districts(self) -> list[Index]:
        """The parts that each have a fit of their own. Only a folder of indexes has several."""
        return [self]

    def holder(self, _picture: int, /) -> Index:
        """Return the district that a picture is in."""
        return self

    def record(self, picture: int) -> Record:
        """Return the record of a picture, by its number across the shards."""
        shard, local = self._find(picture)
        return shard.record(local)

    def window(self, view: int) -> Window:
        """Return the window that starts at a view."""
        picture = int(self.picture_of_view[view])
        shard, local = self._find(picture)
        specs = shard.specs(local)
        members = window_members(specs, int(view - self._first_views[picture]), self.encoder.retriever.window)
        rows = [shard.views(local)[member] for member in members]
        specs = [specs[member] for member in members]
        points = window_points(specs, [shard.rows("xy", row) / 255 for row in rows], self.recipe.views)
        codes = np.concatenate([shard.rows("codes", row) for row in rows])
        return Window(picture, window_camera(specs, self.recipe.views), points, codes)

    def walls(self, picture: int) -> tuple[Bytes, Floats]:
        """Return what `measure_walls` found in each view of a panorama, and the views' yaws."""
        shard, local = self._find(picture)
        yaws_deg = [window_camera([spec], self.recipe.views).yaw_deg for spec in shard.specs(local)]
        return np.concatenate([shard.rows("walls", view) for view in shard.views(local)]), np.array(yaws_deg)

    def views_within(self, area: Circle) -> Mask:
        """Say which views were taken inside a circle."""
        return np.asarray(
            (distance_m(area.lat, area.lon, *self.lat_lon.T) <= area.radius_m)[self.picture_of_view]
        )

    def _find(self, picture: int) -> tuple[Shard, int]:
        number = int(self._first_pictures.searchsorted(picture, "right")) - 1
        return self.shards[number], int(picture - self._first_pictures[number])


def stored_weights(folder: Path, manifest: Manifest) -> Weights:
    """Return the weights that an index was built with. It holds its own copy of any trained ones."""
    if manifest.head:
        read_sound(folder / manifest.head)
    head = folder / manifest.head if manifest.head else None
    return Weights(manifest.backbone_sha256, head, manifest.backbone_revision, manifest.global_sha256)


def read_index(folder: Path, previous: Index | None = None) -> Index:
    """Open the last committed state, loading only what a `previous` one of the same folder lacks."""
    return on_latest(folder, partial(Index, folder, previous=previous))
