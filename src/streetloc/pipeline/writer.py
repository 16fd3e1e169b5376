"""The steps that change an index. Each leaves it whole, and commits what it finished."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from streetloc.configs.recipes import parse_recipe
from streetloc.configs.settings import Recipe
from streetloc.index_build.batch import MEASURED, Item, to_items
from streetloc.index_build.encoder import Encoder
from streetloc.index_build.files import Arrays, read_arrays, read_sound
from streetloc.index_build.fitting import fit_encoder, raw_features
from streetloc.index_build.manifest import DRAFT, FORMAT, LIVE, Manifest, ShardFile
from streetloc.index_build.shards import Shard, shard_arrays
from streetloc.index_build.store import Store
from streetloc.pipeline.plan import scramble
from streetloc.pipeline.worker import split_by_views
from streetloc.preprocessing.views import count_views
from streetloc.progress import Progress
from streetloc.sources.record import Record
from streetloc.workers import batched, ordered_map

SHARD_VIEWS = 1024
SAMPLE_SHARD_VIEWS = 128


class Writer:
    """Changes `manifest`, and commits it under `name`."""

    def __init__(self, store: Store, manifest: Manifest, progress: Progress, name: str = LIVE) -> None:
        self.store, self.manifest, self.progress, self.name = store, manifest, progress, name
        self.recipe = parse_recipe(manifest.recipe, str(store.folder / name))
        self._records: dict[str, list[Record]] = {}

    def commit(self, **changes: Any) -> None:
        """Commit the manifest with `changes`."""
        self.manifest = replace(self.manifest, format=FORMAT, **changes)
        self.store.commit(self.manifest, self.name)

    def records(self, files: Sequence[ShardFile]) -> list[Record]:
        """Return the records that shards hold."""
        for name in {file.name for file in files} - self._records.keys():
            self._records[name] = [item.record for item in Shard(self.store.folder / name).items()]
        return [record for file in files for record in self._records[file.name]]

    def fit(self) -> Arrays:
        """Return the committed fit."""
        return read_arrays(self.store.folder, self.manifest.fit)

    def revise(self, revised: Mapping[str, Record | None], **changes: Any) -> None:
        """Give stored pictures new records, or drop those mapped to None, rewriting only their shards."""

        def rewrite(folder: str, file: ShardFile) -> Iterable[ShardFile]:
            if not any(record.id in revised for record in self.records([file])):
                return [file]
            items = ((item, revised.get(item.record.id, item.record)) for item in self._items([file]))
            return self._write(folder, (item._replace(record=new) for item, new in items if new))

        for folder in ("shards", "sample"):
            files = getattr(self.manifest, folder)
            changes[folder] = [new for file in files for new in rewrite(folder, file)]
        self.commit(**changes)

    def extend(self, folder: str, items: Iterable[Item]) -> None:
        """Add pictures to `shards` or `sample`, with a commit for each shard."""
        for file in self._write(folder, items):
            self.commit(**{folder: [*getattr(self.manifest, folder), file]})

    def refit(self, passed_over: int = 0) -> None:
        """Fit on the sample and encode it anew. A full sample freezes the fit, and its raw features go.

        `passed_over` views could have been drawn for the sample, and were not.
        """
        if not self.manifest.sample:
            self.commit(fit=None, cells=None)
            return
        items = {item.record: item for item in self._items(self.manifest.sample)}
        fit = fit_encoder([items[record] for record in draw_sample(items, self.recipe)], self.recipe)
        encoder = Encoder(self.recipe, fit)

        def encode(record: Record) -> Item:
            item, views = items[record], raw_features(items[record])
            measured = {name: item.column(name) for name in MEASURED.keys() & item.batch.columns}
            return to_items([record], [list(views)], {**encoder.encode([views]), **measured})[0]

        encoded = self.progress(ordered_map(encode, in_draw_order(items)), "Encoding the sample", len(items))
        views = sum(count_views(record.picture) for record in items)
        self.commit(
            shards=list(self._write("shards", encoded)),
            fit=self.store.add("fit", fit),
            cells=None,
            frozen=views >= self.recipe.sample_views,
            fitted_views=views + passed_over,
            sample=[] if views >= self.recipe.sample_views else self.manifest.sample,
        )

    def list_cells(self) -> None:
        """Bring what the retriever stores beside the shards up to date with them."""
        folder, cells = self.store.folder, None
        if shards := [Shard(folder / file.name) for file in self.manifest.shards]:
            retriever = Encoder(self.recipe, self.fit()).retriever
            old = folder / self.manifest.cells if self.manifest.cells else None
            cells = retriever.update(shards, old, self.progress)
        self.commit(cells=self.store.add("shards/cells", cells) if cells else None)

    def finish(self) -> None:
        """Merge neighbouring small shards and commit the index as complete; a draft becomes the live one."""
        shards: list[ShardFile] = []
        for small, group in groupby(self.manifest.shards, lambda file: file.views < SHARD_VIEWS / 2):
            files = list(group)
            shards += self._write("shards", self._items(files)) if small and len(files) > 1 else files
        self.manifest = replace(self.manifest, shards=shards)
        self.list_cells()
        if self.name == DRAFT:
            self.store.promote()
            self.name = LIVE

    def _items(self, files: Sequence[ShardFile]) -> Iterator[Item]:
        for path in (self.store.folder / file.name for file in files):
            read_sound(path)  # Damage that was copied into a new file would get a sound name.
            yield from Shard(path).items()

    def _write(self, folder: str, items: Iterable[Item]) -> Iterator[ShardFile]:
        size = SHARD_VIEWS if folder == "shards" else SAMPLE_SHARD_VIEWS
        for run in batched(items, size, lambda item: len(item.batch.views(item.picture))):
            arrays, panoramas = shard_arrays(run), sum(item.record.picture.sphere is not None for item in run)
            name = self.store.add(f"{folder}/views", arrays)
            yield ShardFile(name, len(run), panoramas, len(arrays["frames"]))


def in_draw_order(records: Iterable[Record]) -> list[Record]:
    """Order pictures at random but repeatably, so that every beginning spreads over the city."""
    return sorted(records, key=lambda record: scramble(record.fingerprint))


def draw_sample(records: Iterable[Record], recipe: Recipe) -> list[Record]:
    """Return the pictures to fit on."""
    return next(split_by_views(in_draw_order(records), recipe.sample_views), [])
