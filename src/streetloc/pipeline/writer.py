"""The steps that change an index. Each leaves it whole, and commits what it finished."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from streetloc.configs.settings import Recipe
from streetloc.index_build.cells import update_cells
from streetloc.index_build.encoder import Encoder, from_arrays, to_arrays
from streetloc.index_build.files import read_arrays, read_sound
from streetloc.index_build.fitting import fit_encoder, from_raw
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, ShardFile
from streetloc.index_build.shards import Entry, Shard, open_shards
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
        self._records: dict[str, list[Record]] = {}

    def commit(self, **changes: Any) -> None:
        """Commit the manifest with `changes`."""
        self.manifest = replace(self.manifest, **changes)
        self.store.commit(self.manifest, self.name)

    def records(self, files: Sequence[ShardFile]) -> list[Record]:
        """Return the records that shards hold."""
        for name in {file.name for file in files} - self._records.keys():
            shard = Shard(self.store.folder / name)
            self._records[name] = [shard.record(picture) for picture in range(len(shard))]
        return [record for file in files for record in self._records[file.name]]

    def encoder(self) -> Encoder:
        """Return the committed fit."""
        return from_arrays(Encoder, read_arrays(self.store.folder, self.manifest.fit))  # type: ignore[no-any-return]

    def revise(self, revised: Mapping[str, Record | None], **changes: Any) -> None:
        """Give stored pictures new records, or drop those mapped to None, rewriting only their shards."""
        for folder in ("shards", "sample"):
            files = []
            for file in getattr(self.manifest, folder):
                if not any(record.id in revised for record in self.records([file])):
                    files.append(file)
                    continue
                entries = (load() for load in self._loaders([file]))
                kept = [Entry(new, e.views) for e in entries if (new := revised.get(e.record.id, e.record))]
                files += [self.store.add_shard(folder, kept)] if kept else []
            changes[folder] = files
        self.commit(**changes)

    def extend(self, folder: str, entries: Iterable[Entry]) -> None:
        """Add pictures to `shards` or `sample`, with a commit for each shard."""
        for run in _runs(entries, SHARD_VIEWS if folder == "shards" else SAMPLE_SHARD_VIEWS):
            self.commit(**{folder: [*getattr(self.manifest, folder), self.store.add_shard(folder, run)]})

    def refit(self, recipe: Recipe, passed_over: int = 0) -> None:
        """Fit on the sample and encode it anew. A full sample freezes the fit, and its raw features go.

        `passed_over` views could have been drawn for the sample, and were not.
        """
        if not self.manifest.sample:
            self.commit(fit=None, cells=None)
            return
        loaders = dict(
            zip(self.records(self.manifest.sample), self._loaders(self.manifest.sample), strict=True)
        )
        encoder = fit_encoder([loaders[record] for record in draw_sample(list(loaders), recipe)], recipe)

        def encode(record: Record) -> Entry:
            views = from_raw(loaders[record]())
            return Entry(record, dict(zip(views, encoder.encode(views, recipe), strict=True)))

        entries = self.progress(
            ordered_map(encode, in_draw_order(loaders)), "Encoding the sample", len(loaders)
        )
        shards = [self.store.add_shard("shards", run) for run in _runs(entries, SHARD_VIEWS)]
        views = sum(count_views(record.picture) for record in loaders)
        frozen = views >= recipe.sample_views
        fit, sample = self.store.add("fit", to_arrays(encoder)), [] if frozen else self.manifest.sample
        self.commit(
            fit=fit, shards=shards, cells=None, frozen=frozen, fitted_views=views + passed_over, sample=sample
        )

    def list_cells(self) -> None:
        """Bring the inverted lists, where the recipe has them, up to date with the shards."""
        manifest, folder, name = self.manifest, self.store.folder, None
        if manifest.shards and manifest.recipe["search"]["kind"] != "pooled":
            shards, old = open_shards(folder, manifest.shards), read_arrays(folder, manifest.cells)
            name = self.store.add(
                "shards/cells", update_cells(shards, *self.encoder().searched, old, self.progress)
            )
        if name != manifest.cells:
            self.commit(cells=name)

    def finish(self) -> None:
        """Commit the index as complete; a draft becomes the live one."""
        self.list_cells()
        self.commit()
        if self.name == DRAFT:
            self.store.promote()
            self.name = LIVE

    def _loaders(self, files: Sequence[ShardFile]) -> list[Callable[[], Entry]]:
        for file in files:  # Damage that was copied into a new file would get a sound name.
            read_sound(self.store.folder / file.name)
        shards = open_shards(self.store.folder, files)
        return [partial(shard.entry, picture) for shard in shards for picture in range(len(shard))]


def in_draw_order(records: Iterable[Record]) -> list[Record]:
    """Order pictures at random but repeatably, so that every beginning spreads over the city."""
    return sorted(records, key=lambda record: scramble(record.fingerprint))


def draw_sample(records: Sequence[Record], recipe: Recipe) -> list[Record]:
    """Return the pictures to fit on."""
    return next(split_by_views(in_draw_order(records), recipe.sample_views), [])


def _runs(entries: Iterable[Entry], views: int) -> Iterator[list[Entry]]:
    return batched(entries, views, lambda entry: len(entry.views))
