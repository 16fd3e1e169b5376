"""The size and place on the sphere of a panorama that is stored as tiles or cube faces."""

import math
from pathlib import Path

import numpy as np

from streetloc.sources.claims import Facts, Parts, UnusableError
from streetloc.sources.headers import posed, read_tags
from streetloc.sources.limits import MAX_PIXELS
from streetloc.sources.pixels import decode
from streetloc.sources.record import Picture, Sphere

_OLD_WIDTH_IN_TILES = {2: 1.625, 4: 3.25, 7: 6.5, 13: 13, 26: 26}
"""By number of columns, for Street View panoramas that are 416·2^zoom wide in tiles of 512."""
_BLACK = 3
_SIDE_FACE_MARGIN = 0.5 - math.atan(math.sqrt(0.5)) / math.pi
"""The share of a panorama's height above the corners of the side faces."""


def are_separate_photos(parts: Parts) -> bool:
    """Say whether files that are named like parts prove, by shape or tags, to be photos of their own."""
    try:
        first, tags, _ = read_tags(parts.files[min(parts.files)])
        _, last_tags, _ = read_tags(parts.files[max(parts.files)])
    except UnusableError:
        return False
    if tags.panorama is False or last_tags.position not in (None, tags.position):
        return True
    if parts.is_cube:
        return first.width != first.height
    columns, rows = _extent(parts)
    aspect = columns * first.width / (rows * first.height)
    return not (
        1.5 <= aspect <= 2.6 if first.width == first.height else math.isclose(aspect, 2, rel_tol=0.01)
    )


def read_parts(parts: Parts, stated: Facts) -> tuple[Picture, Facts]:
    """Describe the whole panorama. The first part's tags stand for all."""
    columns, rows = (4, 1) if parts.is_cube else _extent(parts)
    for column, row in np.ndindex(columns, rows):
        if (column, row) not in parts.files:
            side = ("front", "right", "back", "left")[column % 4]
            name = f"the {side} face" if parts.is_cube else f"the tile in column {column}, row {row} (from 0)"
            raise UnusableError("incomplete panorama", f"{name} is missing", parts.stem)
    headers = {cell: read_tags(path) for cell, path in parts.files.items()}
    _, tags, gpano = headers[0, 0]
    facts = stated.over(gpano.facts).over(tags)
    pictures = {cell: picture for cell, (picture, _, _) in headers.items()}
    picture = _cube(parts, pictures, facts) if parts.is_cube else _tile_grid(parts, pictures, facts)
    if picture.width * picture.height > MAX_PIXELS:
        raise UnusableError(
            "too large", f"the panorama is over the limit of {MAX_PIXELS:,} pixels", parts.stem
        )
    return picture, facts


def _extent(parts: Parts) -> tuple[int, int]:
    return max(column for column, _ in parts.files) + 1, max(row for _, row in parts.files) + 1


def _cube(parts: Parts, faces: dict[tuple[int, int], Picture], facts: Facts) -> Picture:
    side = faces[0, 0].width
    if any((face.width, face.height) != (side, side) for face in faces.values()):
        raise UnusableError("incomplete panorama", "the faces are not squares of one size", parts.stem)
    top, bottom = (0 if (face, 0) in faces else math.ceil(2 * side * _SIDE_FACE_MARGIN) for face in (4, 5))
    height = 2 * side - top - bottom
    sphere = posed(Sphere(top=top / (2 * side), height=height / (2 * side)), facts)
    paths = tuple(parts.files.get((face, 0)) for face in range(6))
    return Picture(parts.stem, 4 * side, height, sphere, faces=paths)


def _tile_grid(parts: Parts, tiles: dict[tuple[int, int], Picture], facts: Facts) -> Picture:
    columns, rows = _extent(parts)
    widths = [tiles[column, 0].width for column in range(columns)]
    heights = [tiles[0, row].height for row in range(rows)]
    for (column, row), tile in tiles.items():
        if (tile.width, tile.height) != (widths[column], heights[row]):
            raise UnusableError("incomplete panorama", "its size differs from its neighbours'", tile.path)
    paths = tuple(tuple(parts.files[column, row] for column in range(columns)) for row in range(rows))
    width = _width_without_surplus(paths, widths, heights)
    height = min(sum(heights), width // 2)
    sphere = posed(Sphere(height=height / max(width // 2, 1)), facts)
    return Picture(parts.stem, width, height, sphere, tiles=paths)


def _width_without_surplus(paths: tuple[tuple[Path, ...], ...], widths: list[int], heights: list[int]) -> int:
    if widths[-1] != widths[0] or widths[0] != heights[0]:
        return sum(widths)
    old_width = round(_OLD_WIDTH_IN_TILES.get(len(widths), 0) * widths[0])
    if old_width and len(widths) > 4:
        return old_width
    # Both generations fill 2x1 and 4x2 tiles. The older repeats itself at the right and is black below.
    if old_width and abs(sum(heights[:-1]) + _lit_length(paths[-1][0], axis=0) - old_width / 2) <= 8:
        return old_width
    return sum(widths[:-1]) + _lit_length(paths[(len(paths) - 1) // 2][-1], axis=1)


def _lit_length(path: Path, axis: int) -> int:
    """Return how many of a tile's rows (axis 0) or columns (axis 1) come before its black padding."""
    lit = np.flatnonzero((grey := decode(path).max(axis=2)).mean(axis=1 - axis) > _BLACK)
    return int(lit[-1]) + 1 if lit.size else int(grey.shape[axis])
