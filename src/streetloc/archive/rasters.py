"""GeoTIFFs of any size, depth and band order, as RGB tiles with positions."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.extras import needing
from streetloc.sources.claims import UnusableError
from streetloc.sources.files import enough_memory

Window = tuple[int, int, int, int]
MAX_TILES = 1_000_000
_GEO_KEYS_TAG = 34735
_BIG_TIFF = (b"II+\0", b"MM\0+")
_OVERVIEW_PX = 1024


def is_geotiff(path: Path) -> bool:
    """Tell from the tags alone, so that plain TIFFs need no rasterio."""
    if path.suffix.lower() not in (".tif", ".tiff") or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(16)
            tags = ImageFileDirectory_v2(head if head[:4] in _BIG_TIFF else head[:8])
            file.seek(tags.next)
            tags.load(file)
    except OSError, SyntaxError, ValueError, struct.error:
        return False
    return _GEO_KEYS_TAG in tags


def cut_tiles(path: Path, tile_px: int, stride_px: int) -> list[tuple[Window | None, float, float]]:
    """Return each tile's window, latitude and longitude. The last row and column end at the raster's edge."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    with _opened(path) as raster:
        width, height = (min(tile_px, side) for side in (raster.width, raster.height))
        counts = [
            math.ceil(spare / stride_px) + 1 for spare in (raster.width - width, raster.height - height)
        ]
        if math.prod(counts) > MAX_TILES:
            raise UnusableError("too large", f"it makes over {MAX_TILES:,} tiles; raise --tile or --stride")
        starts = np.indices(counts[::-1])[::-1].reshape(2, -1).T * stride_px
        lefts, tops = np.minimum(starts, (raster.width - width, raster.height - height)).T
        try:
            to_degrees = Transformer.from_crs(raster.crs, "EPSG:4326", always_xy=True)
            centres = np.stack([lefts + width / 2, tops + height / 2, np.ones(len(tops))])
            lon, lat = to_degrees.transform(*np.reshape(raster.transform, (3, 3))[:2] @ centres)
        except ProjError:
            lon = lat = np.full(1, np.nan)
        if raster.transform.is_identity or not np.all(np.abs(lat) <= 90):
            raise UnusableError("no position", "its georeferencing does not place it on Earth")
    windows: list[Any] = [(x, y, width, height) for x, y in zip(lefts.tolist(), tops.tolist(), strict=True)]
    places = np.round([lat, (lon + 180) % 360 - 180], 7).tolist()
    return list(zip(windows if len(windows) > 1 else [None], *places, strict=True))


def read_window(path: Path, window: Window | None, min_pixels: int) -> Pixels:
    """Return a window, or the whole raster, as RGB bytes. One that is mostly without data is unusable."""
    with _opened(path) as raster:
        left, top, width, height = window or (0, 0, raster.width, raster.height)
        shrink = max(math.isqrt(width * height // min_pixels), 1)
        part = ((top, top + height), (left, left + width))
        levels = _read(raster, (max(height // shrink, 1), max(width // shrink, 1)), part)
        if np.ma.getmaskarray(levels).all(0).mean() > 0.5:
            raise UnusableError("no data", "over half of a tile has no data")
        if raster.colorinterp[0].name == "palette":
            palette = np.array(list(raster.colormap(1).values()), np.uint8)
            return np.asarray(palette[levels.filled(0)[0], :3])
        if levels.dtype != np.uint8:
            dark, bright = _contrast(path, path.stat().st_mtime_ns)
            levels = np.ma.clip((levels.astype(np.float32) - dark) / (bright - dark) * 255, 0, 255)
        return np.ascontiguousarray(levels.filled(0).transpose(1, 2, 0), np.uint8)


@lru_cache(maxsize=64)
def _contrast(path: Path, _changed_ns: int) -> tuple[float, float]:
    """Return the levels that stand for black and white. All tiles of a raster share them."""
    with _opened(path) as raster:
        known = _read(
            raster, (min(raster.height, _OVERVIEW_PX), min(raster.width, _OVERVIEW_PX))
        ).compressed()
    dark, bright = np.percentile(known, [2, 98]).tolist() if len(known) else (0, 1)
    return dark, bright if bright > dark else dark + 1


def _read(raster: Any, shape: tuple[int, int], window: object = None) -> Any:
    from rasterio.enums import Resampling

    roles, colours = [role.name for role in raster.colorinterp], ("red", "green", "blue")
    bands = [1, 2, 3] if raster.count >= len(colours) else [1, 1, 1]
    if set(colours) <= set(roles):
        bands = [roles.index(colour) + 1 for colour in colours]
    method = Resampling.nearest if roles[0] == "palette" or window is None else Resampling.average
    levels = raster.read(bands, window=window, out_shape=(3, *shape), masked=True, resampling=method)
    return np.ma.masked_invalid(levels)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with needing("raster", f"{path} is a GeoTIFF"):
        import rasterio
    try:
        # Another driver could follow a file's references to other files, or to the network.
        with (
            enough_memory(path),
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),
            rasterio.open(path.absolute(), driver="GTiff") as raster,
        ):
            yield raster
    except rasterio.errors.RasterioError as error:
        raise InputError(
            f"{path}: the GeoTIFF is truncated or damaged ({error.__cause__ or error})"
        ) from None
