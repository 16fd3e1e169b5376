"""An area to search in or to remove."""

import math
from dataclasses import dataclass

from streetloc.errors import InputError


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
