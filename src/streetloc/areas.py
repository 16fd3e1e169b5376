"""An area to search in or to remove."""

import math
import re
from dataclasses import dataclass

from streetloc.errors import InputError

STREET_RADIUS_M = 30.0
MAX_NAME = 255


@dataclass(frozen=True)
class Circle:
    """All places within `radius_m` of a centre."""

    lat: float
    lon: float
    radius_m: float

    def __post_init__(self) -> None:
        if not (abs(self.lat) <= 90 and abs(self.lon) <= 180 and 0 < self.radius_m < math.inf):
            raise InputError(
                "an area needs a latitude within ±90, a longitude within ±180 and a radius above 0"
            )


@dataclass(frozen=True)
class Street:
    """All places within `radius_m` of any road that has this name in an index's road file."""

    name: str
    radius_m: float = STREET_RADIUS_M

    def __post_init__(self) -> None:
        if not (0 < len(self.name.strip()) <= MAX_NAME and 0 < self.radius_m < math.inf):
            raise InputError(f"a street needs a name of 1 to {MAX_NAME} characters and a radius above 0")


Area = Circle | Street


def parse_area(place: str, radius_m: float | None, point_radius_m: float | None = None) -> Area:
    """Read `LAT,LON` or a street's name. A point has no radius but the ones that are given."""
    if not re.fullmatch(r"\s*[-+.\d][-+.,;\d\s°'\"NSEWnsew]*", place):
        return Street(place.strip(), STREET_RADIUS_M if radius_m is None else radius_m)
    try:
        lat, lon = map(float, place.split(","))
    except ValueError:
        raise InputError(
            f"a place is a street's name, or decimal degrees as LAT,LON like 51.5074,-0.1278, not {place}"
        ) from None
    if (radius_m := point_radius_m if radius_m is None else radius_m) is None:
        raise InputError("--near and --radius go together, unless the place is a street's name")
    return Circle(lat, lon, radius_m)
