"""A synthetic city that grows around a real index, for scale.py.

Donors are real references from streets that no query shows. Halves of donors that look alike make a pool of
panoramas, which the real encoder encodes. Each distractor then mixes the stored bytes of three views of
one such panorama, and goes through the real planning, thinning and storage code.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetloc.features.extraction import load_extractor
from streetloc.features.local import Features
from streetloc.features.reduction import unit
from streetloc.geodesy import move, to_xyz
from streetloc.index_build.batch import Columns, Item, to_items
from streetloc.index_build.index import Index, read_index, stored_weights
from streetloc.index_build.manifest import read_manifest
from streetloc.index_build.shards import Shard
from streetloc.index_build.store import writing
from streetloc.pipeline.job import carry_out
from streetloc.pipeline.plan import plan_build, scramble
from streetloc.pipeline.writer import Writer
from streetloc.preprocessing.views import VIEWS_PER_PANORAMA, ViewSpec, load_views
from streetloc.progress import silent
from streetloc.sources.record import Picture, Record, Sphere
from streetloc.workers import ordered_map

CAPTURES_PER_PLACE = 337_323 / 87_691
CENTRE = 22.3, 114.1
DONORS = 600
POOL_PANORAMAS = 300
LOOK_ALIKES = 3
PARENTS = 3
OTHER_STREET_M = 100


def pooled_vectors(index: Index, shards: Sequence[Shard]) -> np.ndarray:
    """Return the vectors that the pooled codes of `shards` stand for."""
    return index.encoder.retriever.codebook.decode(np.concatenate([shard.read("pooled") for shard in shards]))


def other_streets(index: Index, queries_xyz: np.ndarray) -> np.ndarray:
    """Return the references of an index of flat photos that are far from every query."""
    return np.flatnonzero(KDTree(queries_xyz).query(to_xyz(*index.lat_lon.T))[0] > OTHER_STREET_M)


def extract(index: Index, pictures: Sequence[Picture], cache: Path) -> list[dict[ViewSpec, Features]]:
    """Run the index's network on flat photos."""
    weights = stored_weights(index.folder, index.manifest)
    extractor = load_extractor(index.recipe.features, "auto", weights, cache=cache)

    def work(picture: Picture) -> dict[ViewSpec, Features]:
        views = load_views(picture, index.recipe.views)
        return dict(zip(views, extractor(list(views.values())), strict=True))

    return list(ordered_map(work, pictures))


class Distractors:
    """Stands where a build's worker does, and makes up each panorama that it is asked for."""

    def __init__(self, real: Index, queries_xyz: np.ndarray, cache: Path) -> None:
        self.random, settings = np.random.default_rng(0), real.recipe.views
        self.frames = [ViewSpec(slot, settings.width, settings.height) for slot in range(VIEWS_PER_PANORAMA)]
        donors = self.random.permutation(other_streets(real, queries_xyz))[:DONORS]
        found = extract(real, [real.record(donor).picture for donor in donors], cache)
        features = [next(iter(views.values())) for views in found]
        self.share = settings.width * settings.height / settings.photo_pixels
        means = [unit(one.descriptors.astype(np.float32)).mean(0) for one in features]
        pooled, xyz = "pooled" in real.shards[0].columns, to_xyz(*real.lat_lon[donors].T)
        vectors = pooled_vectors(real, real.shards)[donors] if pooled else unit(np.array(means))
        apart = np.linalg.norm(xyz[:, None] - xyz, axis=-1) > OTHER_STREET_M
        apart |= np.eye(len(donors), dtype=bool)
        alike = np.argsort(-np.where(apart, vectors @ vectors.T, -1))[:POOL_PANORAMAS, :LOOK_ALIKES]
        panoramas = (
            {frame: self._halves([features[n] for n in group]) for frame in self.frames} for group in alike
        )
        encoded = ordered_map(lambda views: real.encoder.encode([views]), panoramas)
        self.pool = [
            {name: rows[view] for name, rows in columns.items()}
            for columns in encoded
            for view in range(len(self.frames))
        ]
        longest = max(len(view["xy"]) for view in self.pool)
        self.lengths = np.array([len(view["xy"]) for view in self.pool])
        self.pooled = np.concatenate([view["pooled"] for view in self.pool]) if pooled else None
        self.local = {
            name: np.stack([np.resize(view[name], (longest, *view[name].shape[1:])) for view in self.pool])
            for name in ("xy", "codes")
        }

    def __call__(self, records: Sequence[Record], _fit: object) -> Iterator[Item]:
        """Yield a made-up panorama for each record."""
        for record in records:
            yield from to_items([record], [self.frames], self._mix(len(self.frames)))

    def _halves(self, group: list[Features]) -> Features:
        left, right = (group[n] for n in self.random.choice(len(group), 2, replace=False))
        sides = (left, left.xy[:, 0] < 0.5), (right, right.xy[:, 0] >= 0.5)
        columns = [
            np.concatenate([getattr(side, name)[rows] for side, rows in sides])
            for name in ("descriptors", "xy", "strength")
        ]
        rows = self.random.permutation(len(columns[0]))[: round(self.share * len(columns[0]))]
        return Features(columns[0][rows].astype(np.float32), columns[1][rows], columns[2][rows])

    def _mix(self, count: int) -> Columns:
        # Parents from different panoramas would average away what makes a street resemble a query.
        firsts = self.random.integers(len(self.pool) // len(self.frames), size=(count, 1)) * len(self.frames)
        parents = (
            firsts
            + self.random.permuted(np.tile(np.arange(len(self.frames)), (count, 1)), axis=1)[:, :PARENTS]
        )

        def inherit(table: np.ndarray, picks: np.ndarray) -> np.ndarray:
            return table[np.take_along_axis(parents, picks, 1), np.arange(table.shape[1])]

        columns = {"walls": np.zeros((count, 1, 2), np.uint8)}
        if self.pooled is not None:
            picks = self.random.integers(PARENTS, size=(count, self.pooled.shape[1]))
            columns["pooled"] = inherit(self.pooled, picks)[:, None]
        picks = self.random.integers(PARENTS, size=(count, self.local["xy"].shape[1]))
        lengths = self.lengths[parents[:, 0]]
        return {
            name: [rows[:length] for rows, length in zip(inherit(table, picks), lengths, strict=True)]
            for name, table in self.local.items()
        } | columns


def captures(places: int) -> Iterator[Record]:
    """Yield panoramas on a 15 m grid. Each place has as many captures as the paper's, and thinning keeps one."""
    numbers = np.arange(math.floor(places * CAPTURES_PER_PLACE))
    place = (numbers / CAPTURES_PER_PLACE).astype(int)
    offsets_m = np.stack(np.divmod(place, 300), 1) * 15 + (numbers % 4)[:, None] * 0.5
    for number, lat, lon in zip(numbers.tolist(), *np.array(move(*CENTRE, offsets_m)).tolist(), strict=True):
        name = scramble(str(number))[:16]
        picture = Picture(Path(f"/synthetic/distractors/panoramas/{name}.jpg"), 3328, 1664, Sphere())
        yield Record(name, name, picture, lat, lon, number % 360, captured_at="2025-06-01T12:00:00")


def grow(folder: Path, distractors: Distractors, places: int) -> None:
    """Build the first `places` synthetic places into an index."""
    recipe = read_index(folder).recipe
    with writing(folder) as store:
        writer = Writer(store, read_manifest(folder), silent)
        plan = plan_build(
            captures(places), writer.records(writer.manifest.shards), writer.manifest, recipe.views
        )
        carry_out(plan, writer, lambda: distractors)
        writer.finish()
