"""The pixels of a picture, whether it is one file, a grid of tiles, cube faces or a video's frame."""

import math
from functools import lru_cache

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.errors import InputError
from streetloc.sources.decode import open_picture
from streetloc.sources.files import enough_memory
from streetloc.sources.frame_store import frame_jpeg
from streetloc.sources.pixels import decode, shrink_for
from streetloc.sources.record import Picture, Sphere

_FACE_AXES = np.array(
    [
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
        [[0, 0, -1], [-1, 0, 0], [0, 1, 0]],
        [[-1, 0, 0], [0, 0, 1], [0, 1, 0]],
        [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
        [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
    ],
    np.float32,
)
"""Each face's forward, right and down axes, with x to the front face's right, y down and z ahead."""


def load_pixels(picture: Picture, min_pixels: int) -> Pixels:
    """Return the upright image, smaller where that is cheaper but not below `min_pixels` of area.

    Raises `InputError` for a damaged file. Safe to call from several threads.
    """
    shrink = shrink_for(picture, min_pixels)
    with enough_memory(picture.path):
        if not (picture.tiles or picture.faces):
            return decode(
                picture.path, shrink, picture.data if picture.time_s is None else frame_jpeg(picture)
            )
        try:
            return _stitch_tiles(picture, shrink) if picture.tiles else _unfold_cube(picture, shrink)
        except ValueError:
            raise InputError(f"{picture.path}: its parts no longer fit together") from None


def _stitch_tiles(picture: Picture, shrink: int) -> Pixels:
    first = open_picture(picture.tiles[0][0], panorama=False)
    shrink = math.gcd(shrink, first.width, first.height, picture.width, picture.height)
    pixels = np.zeros((picture.height // shrink, picture.width // shrink, 3), np.uint8)
    top = 0
    for row in picture.tiles:
        left = 0
        for path in row:
            tile = decode(path, shrink)
            window = pixels[top : top + tile.shape[0], left : left + tile.shape[1]]
            window[:] = tile[: window.shape[0], : window.shape[1]]
            left += tile.shape[1]
        top += tile.shape[0]
    return pixels


def _unfold_cube(picture: Picture, shrink: int) -> Pixels:
    import cv2

    shrink = math.gcd(shrink, picture.width // 4)
    side = picture.width // 4 // shrink
    sheet = np.zeros((2, side, 3, side, 3), np.uint8)
    for face, path in enumerate(picture.faces):
        if path:
            sheet[face // 3, :, face % 3] = decode(path, shrink)
    sphere = picture.sphere or Sphere()
    x, y = _cube_maps(side, math.ceil(picture.height / shrink), sphere.top, sphere.height)
    return np.asarray(cv2.remap(sheet.reshape(2 * side, 3 * side, 3), x, y, cv2.INTER_LINEAR), np.uint8)


@lru_cache(maxsize=2)
def _cube_maps(side: int, rows: int, top: float, span: float) -> tuple[Floats, Floats]:
    """Return where each panorama pixel lies on a sheet of two rows of three faces."""
    lon = ((np.arange(4 * side, dtype=np.float32) + 0.5) / (4 * side) - 0.5) * 2 * np.pi
    dip = (top + span * (np.arange(rows, dtype=np.float32)[:, None] + 0.5) / rows - 0.5) * np.pi
    rays = np.stack(
        np.broadcast_arrays(np.cos(dip) * np.sin(lon), np.sin(dip), np.cos(dip) * np.cos(lon)), -1
    )
    face = (rays @ _FACE_AXES[:, 0].T).argmax(-1)
    depth, right, down = (np.einsum("hwi,hwi->hw", _FACE_AXES[face, axis], rays) for axis in range(3))
    x, y = (np.clip((offset / depth + 1) * side / 2 - 0.5, 0, side - 1) for offset in (right, down))
    return (x + face % 3 * side).astype(np.float32), (y + face // 3 * side).astype(np.float32)
