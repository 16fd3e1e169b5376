"""An index's links to its source images: mending them after a move, and cutting them before it is handed on."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streetloc.configs.recipes import FILE_KEYS
from streetloc.errors import InputError
from streetloc.features.backbones import BACKBONES
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, read_manifest
from streetloc.index_build.store import writing
from streetloc.pipeline.writer import Writer
from streetloc.progress import Progress, silent
from streetloc.sources.fingerprints import is_unchanged, picture_fingerprint
from streetloc.sources.record import Picture, Record
from streetloc.sources.scan import Sources, as_paths
from streetloc.workers import ordered_map


@dataclass(frozen=True)
class RelinkSummary:
    """How many images were found in a new place, were in their old one, and are still `missing`."""

    relinked: int
    unchanged: int
    missing: int
    first_missing: str | None


def relink(index: Path | str, folders: Sources, *, progress: Progress = silent) -> RelinkSummary:
    """Look under `folders` for the source images that have moved, by file name and content."""
    by_name = _list_files(as_paths(folders))

    @cache
    def copies(bare: Picture) -> dict[str, Picture]:
        """Return, by fingerprint, the pictures whose files have the names of `bare`'s."""
        found, first = {}, bare.files[0]
        for path in by_name.get(first.name, ()):
            base = path.parents[min(len(first.parts), len(path.parents)) - 1]
            with suppress(InputError):
                moved = _with_paths(bare, base.joinpath)
                found[picture_fingerprint(moved)] = moved
        return found

    def find(record: Record) -> Record | None:
        if is_unchanged(record):
            return record
        old = record.picture
        if (new := copies(_without_folders(old)).get(record.fingerprint)) is None:
            return None
        return replace(record, picture=replace(old, path=new.path, tiles=new.tiles, faces=new.faces))

    with writing(Path(index), create=False) as store:
        for name in filter(store.read, (DRAFT, LIVE)):
            writer = Writer(store, read_manifest(store.folder, name), progress, name)
            held = writer.records(writer.manifest.shards)
            pairs = list(zip(held, progress(ordered_map(find, held), "Searching", len(held)), strict=True))
            if revised := {old.id: new for old, new in pairs if new and new is not old}:
                writer.revise(revised)
                writer.list_cells()
    missing = [old.picture.label for old, new in pairs if new is None]
    return RelinkSummary(
        len(revised), len(held) - len(revised) - len(missing), len(missing), min(missing, default=None)
    )


def share(index: Path | str, copy: Path | str, *, progress: Progress = silent) -> None:
    """Copy an index to the new folder `copy`, naming its images and weights without their folders."""
    source, target = Path(index), Path(copy)
    manifest = read_manifest(source)
    if os.path.lexists(target) or not target.absolute().parent.is_dir():
        raise InputError(f"{target}: name a new folder, inside one that exists")
    # The copy holds the old paths until its shards are rewritten, so it gets its name only then.
    with TemporaryDirectory(dir=target.parent, prefix=".streetloc-share-") as scratch:
        with writing(Path(scratch, "index")) as store:
            for name in progress(manifest.files(), "Copying", len(manifest.files())):
                (store.folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(source / name, store.folder / name)
            writer = Writer(store, manifest, progress)
            held = writer.records(manifest.shards + manifest.sample)
            bare = {record.id: replace(record, picture=_without_folders(record.picture)) for record in held}
            writer.revise(bare, recipe=_bare_recipe(manifest))
            writer.list_cells()
        store.folder.rename(target)


def _list_files(folders: Iterable[Path]) -> dict[str, list[Path]]:
    by_name = defaultdict(list)
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        for parent, _, names in os.walk(folder.resolve()):
            for name in names:
                by_name[name].append(Path(parent, name))
    return by_name


def _with_paths(picture: Picture, change: Callable[[Path], Path]) -> Picture:
    return replace(
        picture,
        path=change(picture.path),
        tiles=tuple(tuple(map(change, row)) for row in picture.tiles),
        faces=tuple(face and change(face) for face in picture.faces),
    )


def _without_folders(picture: Picture) -> Picture:
    """Keep only file names, and that of a folder which is one panorama."""
    stem = picture.path
    return _with_paths(
        picture, lambda path: Path(stem.name, path.name) if path.parent == stem else Path(path.name)
    )


def _bare_recipe(manifest: Manifest) -> dict[str, Any]:
    published = [name for name, row in BACKBONES.items() if row.sha256 == manifest.backbone_sha256 != ""]

    def bare(section: str, key: str, value: Any) -> Any:
        if key not in FILE_KEYS or not Path(value).is_absolute():
            return value
        return published[0] if published and (section, key) == ("features", "model") else Path(value).name

    return {
        name: {key: bare(name, key, value) for key, value in own.items()} if isinstance(own, dict) else own
        for name, own in manifest.recipe.items()
    }
