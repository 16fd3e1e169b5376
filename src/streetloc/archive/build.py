"""Building an archive."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from streetloc.archive.files import FILE, KIND, is_archive
from streetloc.archive.items import Item, list_items, load_item
from streetloc.archive.rasters import MAX_TILES
from streetloc.archive.space import fit_space
from streetloc.archive.stored import StoredArchive
from streetloc.arrays import Floats
from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.backbones import digest
from streetloc.features.reduction import unit
from streetloc.features.whole_images import ImageEncoder, ImageFeatures
from streetloc.outputs import check_output
from streetloc.progress import Progress, silent
from streetloc.sources.record import Problem
from streetloc.sources.scan import Sources, as_paths
from streetloc.stores import locked, refuse_shrinking
from streetloc.tensor_files import Arrays, read_tensors, save_tensors
from streetloc.workers import batched

PART_IMAGES = 512
_PART = "part of an archive"


@dataclass(frozen=True)
class ArchiveSummary:
    """How many images or tiles an archive holds, and what was left out."""

    images: int
    georeferenced: int
    bytes: int
    skipped: list[Problem]


def build_archive(
    archive: Path | str,
    sources: Sources,
    *,
    recipe: str | Path = "default",
    tile_px: int = 256,
    stride_px: int | None = None,
    binary: bool = False,
    cross_view: Path | str | None = None,
    shrink: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> ArchiveSummary:
    """Make `archive` hold the images of `sources`. The old one answers until then, and a broken run resumes.

    `cross_view` names a trained model, which brings its own backbone and lets the archive locate photos.
    Only with `shrink` may images that the archive holds be left out.
    """
    if min(tile_px, 1 if stride_px is None else stride_px) < 1:
        raise InputError("the tile and the stride must be 1 pixel or more")
    folder = Path(archive)
    found = list(islice(list_items(as_paths(sources), tile_px, stride_px or tile_px), MAX_TILES + 1))
    if len(found) > MAX_TILES:
        raise InputError(f"an archive holds at most {MAX_TILES:,} images")
    items = list(dict.fromkeys(item for item in found if isinstance(item, Item)))
    skipped = [item for item in found if isinstance(item, Problem)]
    _require_some(items, skipped)
    encoder, describe_tile, facts, weights = _load_models(items, recipe, cross_view)
    identity = f"{encoder} {cross_view and digest(Path(cross_view))}"

    def keep(features: ImageFeatures) -> Arrays:
        sectors = {"sectors": describe_tile(features.grid)} if describe_tile else {}
        return {"vector": unit(features.mean).astype(np.float16), **sectors}

    describe = partial(encoder.describe, load=load_item, keep=keep, device=device)
    with locked(folder / f"{KIND}.lock", KIND, main_file=FILE):
        check_output(folder / FILE, KIND)
        held = StoredArchive.read(folder).items if is_archive(folder) and not shrink else []
        _keep_all(held, items, [])
        parts = (_resumed(folder / "parts", identity, part, describe) for part in batched(items, PART_IMAGES))
        results = list(progress(chain.from_iterable(parts), "Describing", len(items)))
        failed = {item: r for item, r in zip(items, results, strict=True) if isinstance(r, Problem)}
        items, skipped = [item for item in items if item not in failed], [*skipped, *failed.values()]
        _require_some(items, skipped)
        _keep_all(held, items, failed)
        columns = _stack(results)
        arrays = weights | fit_space(columns.pop("vector"), binary=binary) | columns
        StoredArchive(encoder, items, arrays, facts).save(folder)
        shutil.rmtree(folder / "parts")
    placed = sum(item.lat is not None for item in items)
    return ArchiveSummary(len(items), placed, (folder / FILE).stat().st_size, skipped)


def _load_models(
    items: list[Item], recipe: str | Path, cross_view: Path | str | None
) -> tuple[ImageEncoder, Callable[[Floats], Floats] | None, dict[str, Any] | None, Arrays]:
    """Return the encoder, and any cross-view model's overhead branch, facts and weights."""
    if not cross_view:
        return ImageEncoder.from_recipe(load_recipe(recipe)), None, None, {}
    from streetloc.archive import cross_view as model

    if lost := next((item for item in items if item.lat is None), None):
        raise InputError(f"{lost.path}: it has no position; locating needs GeoTIFFs or a table of positions")
    facts, weights = read_tensors(Path(cross_view), model.KIND)
    return (
        ImageEncoder(**facts["backbone"]),
        model.CrossView.from_weights(weights).describe_tile,
        facts,
        weights,
    )


def _keep_all(held: list[Item], items: list[Item], failed: Iterable[Item]) -> None:
    """Refuse to lose a file, or a tile that no longer decodes. A GeoTIFF may be cut into other tiles."""
    resolve, broken = cache(os.path.realpath), {item.id for item in failed}
    files = {resolve(item.path) for item in items}
    refuse_shrinking([i.id for i in held if resolve(i.path) not in files or i.id in broken], len(held), KIND)


def _resumed(
    folder: Path,
    identity: str,
    items: list[Item],
    describe: Callable[[list[Item]], Iterator[Arrays | Problem]],
) -> Iterator[Arrays | Problem]:
    """Yield a part's results, from an earlier run if its files have not changed. Failures are retried."""
    files = [Path(path) for path in dict.fromkeys(item.path for item in items)]
    stamps = [(status.st_size, status.st_mtime_ns) for status in (f.stat() for f in files if f.exists())]
    path = folder / hashlib.sha256(ascii((identity, items, stamps)).encode()).hexdigest()[:32]
    if path.exists():
        facts, columns = read_tensors(path, _PART)
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        for item, failed in zip(items, facts["failed"], strict=True):
            yield from describe([item]) if failed else [next(rows)]
        return
    results = []
    for result in describe(items):
        results.append(result)
        yield result
    folder.mkdir(exist_ok=True)
    save_tensors(path, _PART, _stack(results), failed=[isinstance(result, Problem) for result in results])


def _stack(results: list[Arrays | Problem]) -> Arrays:
    rows = [result for result in results if not isinstance(result, Problem)]
    return {name: np.stack([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def _require_some(items: list[Item], skipped: list[Problem]) -> None:
    if not items:
        first = f": {skipped[0].path}: {skipped[0].detail}" if skipped else ""
        raise InputError(f"the sources hold no usable image{first}")
