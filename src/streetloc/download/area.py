"""The area to download: a box, or a place looked up in Nominatim."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
import shapely
from pyproj import Geod

from streetloc.download.client import Client, check_url, host_of
from streetloc.errors import DownloadError, InputError
from streetloc.escaping import safe_line

MAX_AREA_KM2 = 5_000
_MAX_TILES = 100_000
# Mapillary refuses a search of 0.01° or more.
_TILE_DEG = 0.009
_MARGIN_DEG = 0.001

Box = tuple[float, float, float, float]
"""West, south, east and north, in degrees. West is beyond east in a box across the antimeridian."""


@dataclass(frozen=True, slots=True)
class Area:
    """A name to show, a Shapely shape in longitude and latitude, and boxes that cover the shape.

    `is_guess` marks the box that Nominatim puts around a place with no outline.
    """

    name: str
    shape: Any
    tiles: list[Box]
    size_km2: float
    is_guess: bool


def find_area(where: str | Box, client: Client, nominatim_url: str) -> Area:
    """Return the area of a place name or a box, or raise `InputError` if there is none or it is too large."""
    name, shape, is_guess = (
        _geocode(where, client, nominatim_url) if isinstance(where, str) else (*_box(where), False)
    )
    parts = shapely.get_parts(shapely.segmentize(shape, 1))
    size_km2 = sum(abs(Geod(ellps="WGS84").geometry_area_perimeter(part)[0]) for part in parts) / 1e6
    if size_km2 > MAX_AREA_KM2 or shapely.area(shapely.envelope(parts)).sum() > _MAX_TILES * _TILE_DEG**2:
        raise InputError(f"{name} is over the limit of {MAX_AREA_KM2:,} km²; download it in smaller parts")
    shapely.prepare(shape)
    tiles = [tile for part in parts for tile in _grid(part.bounds) if part.intersects(shapely.box(*tile))]
    return Area(name, shape, tiles, size_km2, is_guess)


def _box(box: Box) -> tuple[str, Any]:
    west, south, east, north = box
    name = f"the box {west},{south},{east},{north}"
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and (east - west) % 360):
        raise InputError(f"{name} is not WEST,SOUTH,EAST,NORTH in degrees")
    if west > east and west - east < 180:
        raise InputError(f"{name} has its west edge east of its east edge")
    spans = [(west, east)] if west < east else [(west, 180), (-180, east)]
    return name, shapely.union_all(
        [shapely.box(left, south, right, north) for left, right in spans if left < right]
    )


def _geocode(query: str, client: Client, url: str) -> tuple[str, Any, bool]:
    if not query.strip():
        raise InputError("the place name is empty")
    params = {"q": query, "format": "json", "limit": 1, "polygon_geojson": 1}
    places = client.get_json(f"{check_url(url)}/search", params)
    if places == []:
        raise InputError(f"no place called '{safe_line(query)}' was found; add its city, or give a box")
    try:
        place = places[0]
        has_outline = place.get("geojson", {}).get("type") in {"Polygon", "MultiPolygon"}
        if has_outline:
            shape = shapely.geometry.shape(place["geojson"]).buffer(0)
        else:
            # Many neighbourhoods are only a point on the map, and a street is a line.
            south, north, west, east = map(float, place["boundingbox"])
            shape = shapely.box(west, south, east, north).buffer(_MARGIN_DEG, join_style="mitre")
        return safe_line(place["display_name"]), shape & shapely.box(-180, -90, 180, 90), not has_outline
    except AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError:
        raise DownloadError(f"{host_of(url)} did not answer as Nominatim does") from None


def _grid(box: Box) -> Iterator[Box]:
    lons, lats = (
        np.linspace(low, high, math.ceil((high - low) / _TILE_DEG) + 1).tolist()
        for low, high in (box[::2], box[1::2])
    )
    return (
        (west, south, east, north) for (west, east), (south, north) in product(pairwise(lons), pairwise(lats))
    )
