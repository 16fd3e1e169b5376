"""Building an archive."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from streetloc.archive.backbone import Backbone, Scene, SceneDescriber
from streetloc.archive.files import ARCHIVE, Arrays, own_folder, read_file, write_file
from streetloc.archive.items import Item, list_items, load_item
from streetloc.archive.rasters import MAX_TILES
from streetloc.archive.space import fit_space
from streetloc.archive.stored import FILE, write_archive
from streetloc.errors import InputError
from streetloc.features.reduction import unit
from streetloc.features.weights import digest
from streetloc.progress import Progress, silent
from streetloc.sources.record import Problem
from streetloc.sources.scan import Sources, as_paths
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
    device: str = "auto",
    progress: Progress = silent,
) -> ArchiveSummary:
    """Make `archive` hold the images of `sources`. The old one answers until then, and a broken run resumes.

    `cross_view` names a trained model, which brings its own backbone and lets the archive locate photos.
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
    backbone, keep, about, stored = _plan(items, recipe, cross_view)
    describer = cache(lambda: SceneDescriber(backbone, device))
    identity = f"{backbone} {cross_view and digest(Path(cross_view))}"

    def described() -> Iterator[Arrays | Problem]:
        for part in batched(items, PART_IMAGES):
            yield from _resumed(folder / "parts", identity, part, lambda p: describer()(p, load_item, keep))

    with own_folder(folder, ARCHIVE):
        results = list(progress(described(), "Describing", len(items)))
        skipped += [result for result in results if isinstance(result, Problem)]
        items = list(compress(items, (not isinstance(result, Problem) for result in results)))
        _require_some(items, skipped)
        columns = _stack(results)
        stored |= fit_space(columns.pop("vector"), binary=binary) | columns
        write_archive(folder, backbone, items, stored, about)
        shutil.rmtree(folder / "parts")
    placed = sum(item.lat is not None for item in items)
    return ArchiveSummary(len(items), placed, (folder / FILE).stat().st_size, skipped)


def _plan(
    items: list[Item], recipe: str | Path, cross_view: Path | str | None
) -> tuple[Backbone, Callable[[Scene], Arrays], dict[str, Any] | None, Arrays]:
    """Return the backbone, what to keep of each scene, and the cross-view model's facts and weights."""
    if not cross_view:
        return Backbone.from_recipe(recipe), lambda s: {"vector": unit(s.mean).astype(np.float16)}, None, {}
    from streetloc.archive.cross_view import KIND, CrossView

    if lost := next((item for item in items if item.lat is None), None):
        raise InputError(f"{lost.path}: it has no position; locating needs GeoTIFFs or a table of positions")
    facts, weights = read_file(Path(cross_view), KIND)
    model = CrossView.from_weights(weights)

    def keep(scene: Scene) -> Arrays:
        return {"vector": unit(scene.mean).astype(np.float16), "sectors": model.describe_tile(scene.grid)}

    return Backbone(**facts["backbone"]), keep, facts, weights


def _resumed(
    folder: Path,
    identity: str,
    items: list[Item],
    describe: Callable[[list[Item]], Iterator[Arrays | Problem]],
) -> Iterator[Arrays | Problem]:
    """Yield a part's results, from an earlier run if its files have not changed since."""
    files = [Path(path) for path in dict.fromkeys(item.path for item in items)]
    stamps = [(status.st_size, status.st_mtime_ns) for status in (f.stat() for f in files if f.exists())]
    path = (
        folder / f"{hashlib.sha256(ascii((identity, items, stamps)).encode()).hexdigest()[:32]}.safetensors"
    )
    if path.exists():
        facts, columns = read_file(path, _PART)
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        for item, flaw in zip(items, facts["flaws"], strict=True):
            yield Problem(Path(item.path), *flaw) if flaw else next(rows)
        return
    results = []
    for result in describe(items):
        results.append(result)
        yield result
    folder.mkdir(exist_ok=True)
    flaws = [(r.reason, r.detail) if isinstance(r, Problem) else None for r in results]
    write_file(path, _PART, {"flaws": flaws}, _stack(results))


def _stack(results: list[Arrays | Problem]) -> Arrays:
    rows = [result for result in results if not isinstance(result, Problem)]
    return {name: np.stack([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def _require_some(items: list[Item], skipped: list[Problem]) -> None:
    if not items:
        first = f": {skipped[0].path}: {skipped[0].detail}" if skipped else ""
        raise InputError(f"the sources hold no usable image{first}")
