"""What an imagery service must offer, and how a whole box is listed through its capped searches."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass

from streetloc.download.area import Box
from streetloc.download.client import TooDenseError

SEARCH_LIMIT = 2000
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

    def search(self, box: Box) -> Page:
        """List the pictures in a box."""

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file."""


def list_box(service: Service, box: Box) -> list[Shot | None]:
    """List every picture in `box`, quartering it while searches come back full. Some may repeat."""
    west, south, east, north = box
    smallest = max(east - west, north - south) < _SMALLEST_BOX_DEG
    try:
        page = service.search(box)
    except TooDenseError:
        if smallest:
            raise
    else:
        # A server that ignores the box would otherwise be asked for ever.
        inside = any(shot and west <= shot.lon <= east and south <= shot.lat <= north for shot in page.shots)
        if smallest or not (page.full and inside):
            return page.shots
    lon, lat = (west + east) / 2, (south + north) / 2
    quarters = (
        (west, south, lon, lat),
        (lon, south, east, lat),
        (west, lat, lon, north),
        (lon, lat, east, north),
    )
    return [shot for quarter in quarters for shot in list_box(service, quarter)]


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
