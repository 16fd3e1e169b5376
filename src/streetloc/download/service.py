"""What an imagery service must offer, and how a whole box is listed through its capped searches."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass

from streetloc.arrays import Floats
from streetloc.download.area import Box
from streetloc.download.client import TooDenseError
from streetloc.download.coverage import inside

SEARCH_LIMIT = 2000
NEARLY_FULL = 0.75
# About a metre: more pictures than a search can list in so small a box are duplicates.
_SMALLEST_BOX_DEG = 1e-5

_Text = Annotated[str, Field(max_length=2000)]


@dataclass(frozen=True, slots=True)
class Shot:
    """A picture on a server. `sweep` is the share of the circle that a panorama covers; 0 if flat."""

    id: Annotated[str, Field(min_length=1, max_length=200)]
    lat: Annotated[float, Field(ge=-90, le=90)]
    lon: Annotated[float, Field(ge=-180, le=180)]
    sweep: FiniteFloat
    heading_deg: FiniteFloat | None
    pitch_deg: FiniteFloat | None
    roll_deg: FiniteFloat | None
    captured_at: _Text | None
    credit: _Text
    licence: _Text | None
    url: _Text = ""


class Page(NamedTuple):
    """A search's results, None for each that cannot be used, and whether it may have left some out."""

    shots: list[Shot | None]
    full: bool


class Service(Protocol):
    """An imagery service."""

    def pictures_in(self, box: Box) -> list[Shot | None]:
        """List every picture in a box. Some may repeat."""

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file."""


def list_box(search: Callable[[Box], Page], box: Box, known: Callable[[Box], Floats]) -> list[Shot | None]:
    """List `box` through searches that are small enough to come back whole.

    `known` gives the longitudes and latitudes of the pictures that a box is known to hold, if any.
    """
    shots: list[Shot | None] = []
    due = _split(box, known(box), SEARCH_LIMIT * NEARLY_FULL)
    while due:
        part = due.pop()
        try:
            page = search(part)
        except TooDenseError:
            if _is_smallest(part):
                raise
            due += _quarters(part)
            continue
        seen = np.reshape([(shot.lon, shot.lat) for shot in page.shots if shot], (-1, 2))
        # A server that ignores the box would otherwise be asked for ever.
        if page.full and inside(part, seen).any() and not _is_smallest(part):
            # The page is a sample of the box, and shows where the next searches would be full too.
            due += [small for quarter in _quarters(part) for small in _split(quarter, seen, SEARCH_LIMIT / 3)]
        else:
            shots += page.shots
    return shots


def _split(box: Box, lon_lat: Floats, most: float) -> list[Box]:
    """Quarter a box until no part holds `most` of the points."""
    lon_lat = lon_lat[inside(box, lon_lat)]
    if len(lon_lat) < most or _is_smallest(box):
        return [box]
    return [part for quarter in _quarters(box) for part in _split(quarter, lon_lat, most)]


def _is_smallest(box: Box) -> bool:
    return max(box[2] - box[0], box[3] - box[1]) < _SMALLEST_BOX_DEG


def _quarters(box: Box) -> list[Box]:
    west, south, east, north = box
    lon, lat = (west + east) / 2, (south + north) / 2
    return [
        (west, south, lon, lat),
        (lon, south, east, lat),
        (west, lat, lon, north),
        (lon, lat, east, north),
    ]


def search_params(box: Box) -> dict[str, str | int]:
    """Return the parameters that both services take, with no exponent in the numbers."""
    return {"bbox": ",".join(f"{edge:.8f}" for edge in box), "limit": SEARCH_LIMIT}


def parse_each(parse: Callable[[Any], Shot], items: Iterable[Any]) -> list[Shot | None]:
    """Parse a server's items, so that one malformed item costs no others."""

    def attempt(item: Any) -> Shot | None:
        with suppress(ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError):
            return parse(item)
        return None

    return [attempt(item) for item in items]
