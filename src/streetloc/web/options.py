"""The query strings of the routes that take photos."""

from pydantic import BaseModel, Field

from streetloc.areas import Area, Circle, parse_area
from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.pipeline.search import Request
from streetloc.preprocessing.crops import parse_crop
from streetloc.query.results import MAX_TOP
from streetloc.tasks.claims import Claim, make_claim
from streetloc.web import limits


class Search(BaseModel, extra="forbid"):
    """The options of a search."""

    top: int = Field(5, ge=1, le=MAX_TOP, description="How many candidates to list.")
    lat: float | None = Field(None, description="The latitude of the centre of an area to search in.")
    lon: float | None = Field(None, description="Its longitude.")
    radius: float | None = Field(None, description="The radius in metres of that area, of `near` or of `at`.")
    near: str | None = Field(None, description="A street's name, or LAT,LON, to search around.")
    at: str | None = Field(
        None, description="A claimed place, LAT,LON or a street's name, to give a verdict on."
    )
    crop: str | None = Field(None, description="LEFT,TOP,RIGHT,BOTTOM, as fractions of the upright photo.")
    panorama: bool | None = Field(
        None, description="Whether it is a panorama; by default its tags and pixels say."
    )
    quick: bool = Field(False, description="Give the first pass's answer, with no second look.")

    def request(self) -> Request:
        """Return the options as the pipeline takes them."""
        edges = None if self.crop is None else parse_crop(self.crop)
        return Request(self.top, self._area(), self.panorama, edges, self.quick)

    def claim(self, index: Index) -> Claim | None:
        """Return the claim to check, if there is one."""
        return None if self.at is None else make_claim(index, self.at, self.radius)

    def _area(self) -> Area | None:
        if self.at is not None and (self.near, self.lat, self.lon) != (None, None, None):
            raise InputError("a claim is checked against the whole index, so `at` cannot go with an area")
        if self.at is not None:
            return None
        if self.near is not None and self.lat is None and self.lon is None:
            return parse_area(self.near, self.radius)
        given = [value for value in (self.lat, self.lon, self.radius) if value is not None]
        if len(given) not in (0, 3) or self.near is not None:
            raise InputError("lat, lon and radius go together, without near")
        return Circle(*given) if given else None


class ClaimedSearch(Search):
    """The options of a search that checks a claim."""

    at: str = Field(description="The claimed place: LAT,LON or a street's name.")


class ExplainedSearch(Search):
    """The options of a search with evidence."""

    top: int = Field(5, ge=1, le=limits.MAX_EXPLAINED, description="How many candidates to explain.")


class ReportedSearch(Search):
    """The options of a report."""

    together: bool = Field(False, description="Locate the photos, or a video, by their joint evidence.")
