"""Telling by their names which files may be the tiles or cube faces of one panorama."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from streetloc.sources.claims import Parts
from streetloc.sources.files import is_image_name

_FACE_NAMES = (
    "front f pz posz",
    "right r px posx",
    "back b nz negz",
    "left l nx negx",
    "up top u py posy",
    "down bottom d ny negy",
)
_FACES = {name: face for face, names in enumerate(_FACE_NAMES) for name in names.split()}
_STEM = r"(?:(.*?)[-_. ]+)??"
_AXIS = "x|y|c|r|col|row"
_TILE = re.compile(rf"{_STEM}({_AXIS})?(\d\d?)(?:[-_x,]|[-_]?(?:{_AXIS}))(\d\d?)\.\w+", re.IGNORECASE)
_FACE = re.compile(rf"{_STEM}({'|'.join(_FACES)})\.\w+", re.IGNORECASE)
_NUMBERED_FACE = re.compile(_STEM + r"([0-5])\.\w+")
_MIN_SHARE_PRESENT = 0.75


def group_parts(folder: Path, names: Iterable[str]) -> Iterator[Parts]:
    """Yield the sets among a folder's image `names` that are named like a panorama's parts."""
    tiles: dict[tuple[str, str], dict[tuple[int, int], str]] = defaultdict(dict)
    faces: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for name in names:
        if match := _TILE.fullmatch(name):
            tiles[match[1] or "", (match[2] or "").lower()][int(match[3]), int(match[4])] = name
        elif match := _FACE.fullmatch(name):
            faces[match[1] or ""][_FACES[match[2].lower()], 0] = name
    for (stem, first_axis), cells in tiles.items():
        if grid := _grid(cells, first_axis):
            yield _parts(folder, stem, grid, is_cube=False)
    yield from (_parts(folder, stem, cells, is_cube=True) for stem, cells in faces.items() if len(cells) >= 4)


def find_parts(path: Path) -> Parts | None:
    """Return the parts that `path` stands for: the only set in that folder, or the set with that stem."""
    if os.path.isfile(path):  # noqa: PTH113 - Path's test raises on a name that is too long.
        return None
    try:
        folder = path if path.is_dir() else path.parent
        sets = _sets_in(folder, folder.stat().st_mtime_ns)
    except OSError, ValueError:
        return None
    return next(iter(sets.values())) if folder == path and len(sets) == 1 else sets.get(path)


@lru_cache(maxsize=4)
def _sets_in(folder: Path, _modified_ns: int) -> dict[Path, Parts]:
    names = sorted(filter(is_image_name, os.listdir(folder)))  # noqa: PTH208
    sets = {parts.stem: parts for parts in group_parts(folder, names)}
    taken = {path.name for parts in sets.values() for path in parts.files.values()}
    # Bare numbers could be any photos, so they count as faces only when their stem is asked for.
    numbered: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for name in names:
        if name not in taken and (match := _NUMBERED_FACE.fullmatch(name)):
            numbered[match[1] or ""][int(match[2]), 0] = name
    cubes = (_parts(folder, stem, cells, is_cube=True) for stem, cells in numbered.items() if len(cells) >= 4)
    return {parts.stem: parts for parts in cubes} | sets


def _parts(folder: Path, stem: str, cells: dict[tuple[int, int], str], *, is_cube: bool) -> Parts:
    return Parts(folder / stem, {cell: folder / name for cell, name in cells.items()}, is_cube)


def _grid(cells: dict[tuple[int, int], str], first_axis: str) -> dict[tuple[int, int], str] | None:
    """Renumber tiles as (column, row) from zero, or return None where they do not fill a grid."""
    base = min(min(cell) for cell in cells)
    firsts, seconds = (max(axis) - base + 1 for axis in zip(*cells, strict=True))
    if base > 1 or len(cells) < max(2, firsts * seconds * _MIN_SHARE_PRESENT):
        return None
    if firsts == seconds and not first_axis:
        return None
    # Unlabelled numbers are told apart by the panorama being wider than it is high.
    row_first = first_axis in ("y", "r", "row") if first_axis else seconds > firsts
    return {
        (b - base, a - base) if row_first else (a - base, b - base): name for (a, b), name in cells.items()
    }
