"""Checking coordinates, and bringing them from other reference systems to WGS 84."""

from functools import lru_cache

from streetloc.errors import InputError
from streetloc.sources.claims import UnusableError

_NO_FIX_DEG = 1e-4
_AREA_MARGIN_DEG = 20
"""Countries stretch one UTM zone well beyond its edges."""


def is_fix(lat: float, lon: float) -> bool:
    """Say whether a position is other than the 0, 0, give or take rounding, of a receiver without a fix."""
    return not (abs(lat) < _NO_FIX_DEG and abs(lon) < _NO_FIX_DEG)


def checked(lat: float, lon: float) -> tuple[float, float] | None:
    """Return a possible position, or None where there was no fix."""
    if abs(lat) <= 90 and abs(lon) <= 180:
        return (lat, lon) if is_fix(lat, lon) else None
    place = f"latitude {lat:.10g}, longitude {lon:.10g}"
    if abs(lon) <= 90 and abs(lat) <= 180:
        raise UnusableError("swapped coordinates", f"{place} is impossible; they look swapped")
    advice = "; projected coordinates need --crs" if min(abs(lat), abs(lon)) > 1000 else ""
    raise UnusableError("impossible coordinates", f"{place} is impossible{advice}")


class ReferenceSystem:
    """A coordinate reference system, named in any way that PROJ accepts."""

    def __init__(self, name: str) -> None:
        import pyproj

        try:
            crs = pyproj.CRS.from_user_input(name)
            self._transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        except pyproj.exceptions.ProjError:
            raise InputError(f"unknown coordinate system {name[:80]!r}; name one like EPSG:27700") from None
        if not (crs.is_geographic or crs.is_projected):
            raise InputError(f"{crs.name} is not a system of map coordinates")
        self.is_projected: bool = crs.is_projected
        self._name = crs.name
        self._area = crs.area_of_use.bounds if crs.area_of_use else (-180, -90, 180, 90)

    def to_lat_lon(self, x: float, y: float) -> tuple[float, float] | None:
        """Convert an easting and a northing, or a longitude and a latitude. 0, 0 is no position."""
        if (not self.is_projected and checked(y, x) is None) or x == y == 0:
            return None
        if position := self._within_area(x, y):
            return position
        place = f"x {x:.10g}, y {y:.10g} lies outside the area of {self._name}"
        if self._within_area(y, x):
            raise UnusableError("swapped coordinates", f"{place}; they look swapped")
        raise UnusableError("impossible coordinates", place)

    def _within_area(self, x: float, y: float) -> tuple[float, float] | None:
        lon, lat = self._transformer.transform(x, y)
        west, south, east, north = self._area
        width = east - west if east > west else east - west + 360
        along = (lon - west + _AREA_MARGIN_DEG) % 360 <= width + 2 * _AREA_MARGIN_DEG
        return (lat, lon) if along and south - _AREA_MARGIN_DEG <= lat <= north + _AREA_MARGIN_DEG else None


reference_system = lru_cache(maxsize=128)(ReferenceSystem)
