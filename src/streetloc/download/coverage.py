"""Where a service's pictures are, from the vector tiles behind its map. They are far lighter than a search."""

import math
import tempfile
import threading
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from streetloc.arrays import Floats, Mask
from streetloc.download.area import Box
from streetloc.errors import DownloadError

_RADIUS_M = 6_378_137.0
_TILES_HELD = 128
_Points = tuple[NDArray[Any], Floats, Mask]
"""Ids, longitudes and latitudes (n, 2), and which are panoramas."""
_NO_POINTS: _Points = np.empty(0, int), np.empty((0, 2)), np.empty(0, bool)


class Coverage:
    """`fetch` returns the tile at "zoom/x/y". `layer` has a point per picture, `panorama` a field and its value."""

    def __init__(
        self, fetch: Callable[[str], bytes], zoom: int, layer: str, panorama: tuple[str, object]
    ) -> None:
        self._fetch, self._zoom, self._layer, self._panorama = fetch, zoom, layer, panorama
        self._tile, self._lock = lru_cache(_TILES_HELD)(self._read), threading.Lock()

    def within(self, box: Box, *, panoramas_only: bool) -> tuple[list[str], Floats]:
        """Return the ids of the pictures in a box, and their longitudes and latitudes."""
        (left, top), (right, bottom) = self._tile_at(box[0], box[3]), self._tile_at(box[2], box[1])
        with self._lock:  # Neighbouring boxes are listed at once, and want the same tiles.
            tiles = [self._tile(x, y) for x, y in product(range(left, right + 1), range(top, bottom + 1))]
        ids, places = list[str](), []
        for own_ids, lon_lat, is_panorama in tiles:
            wanted = inside(box, lon_lat) & (is_panorama | (not panoramas_only))
            ids += map(str, own_ids[wanted])
            places.append(lon_lat[wanted])
        return ids, np.concatenate(places)

    def _tile_at(self, lon: float, lat: float) -> tuple[int, int]:
        shares = (lon + 180) / 360, (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2
        x, y = (min(max(int(share * 2**self._zoom), 0), 2**self._zoom - 1) for share in shares)
        return x, y

    def _read(self, x: int, y: int) -> _Points:
        import pyogrio

        content = self._fetch(f"{self._zoom}/{x}/{y}")
        if not content:
            return _NO_POINTS
        field, value = self._panorama
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "tile.pbf")).write_bytes(content)
            try:
                # The prefix keeps GDAL from reading a server's bytes as any other format.
                meta, _, shapes, columns = pyogrio.raw.read(
                    f"MVT:{path}", layer=self._layer, columns=["id", field], X=x, Y=y, Z=self._zoom, CLIP="NO"
                )
            except pyogrio.errors.DataLayerError:
                return _NO_POINTS
            except pyogrio.errors.DataSourceError:
                raise DownloadError(
                    "the service's coverage is not a vector tile; check its address"
                ) from None
        metres, rows = shapely.get_coordinates(shapely.from_wkb(shapes), return_index=True)
        values = dict(zip(meta["fields"], columns, strict=True))
        if "id" not in values:
            return _NO_POINTS
        east, north = metres.T / _RADIUS_M
        is_panorama = values[field][rows] == value if field in values else np.zeros(len(rows), bool)
        return values["id"][rows], np.degrees(np.column_stack([east, np.arctan(np.sinh(north))])), is_panorama


def inside(box: Box, lon_lat: Floats) -> Mask:
    """Say which points, (n, 2), lie in a box."""
    return np.asarray(((lon_lat >= box[:2]) & (lon_lat <= box[2:])).all(axis=1))
