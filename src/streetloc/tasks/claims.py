"""Weighing a claim that a photo was taken at some place."""

from dataclasses import dataclass, replace
from typing import Literal

from streetloc.areas import STREET_RADIUS_M, Area, Circle, Street, parse_area
from streetloc.arrays import Mask
from streetloc.city.streets import distance_from_m, streets_of, views_in
from streetloc.index_build.index import Index
from streetloc.query.results import Location

POINT_RADIUS_M = 50.0
# An answer lies within twice its error radius of the truth nearly always.
_MARGIN_RADII = 2
Verdict = Literal["confirmed", "contradicted", "unsure", "not_covered", "error"]
Place = str | tuple[float, float] | Area
"""`LAT,LON`, a street's name, a latitude and longitude, or an area with its own radius."""


@dataclass(frozen=True, slots=True)
class Verification(Location):
    """A photo's location, with the verdict on a claim and the `reason` in words.

    `distance_m` is from the claimed point or street to the location.
    """

    verdict: Verdict = "error"
    reason: str = ""
    claim: str = ""
    radius_m: float = 0
    distance_m: float | None = None


@dataclass(frozen=True)
class Claim:
    """A claimed area, and the reference views that were taken there."""

    area: Area
    views: Mask

    @property
    def place(self) -> str:
        """The claim as `--at` takes it."""
        area = self.area
        return area.name if isinstance(area, Street) else f"{area.lat:.6f},{area.lon:.6f}"


def make_claim(index: Index, at: Place, radius_m: float | None = None) -> Claim:
    """Look a place up in an index, or raise `InputError`."""
    if isinstance(at, str):
        area = parse_area(at, radius_m, POINT_RADIUS_M)
    else:
        area = at if isinstance(at, Circle | Street) else Circle(*at, POINT_RADIUS_M)
        area = area if radius_m is None else replace(area, radius_m=radius_m)
    if isinstance(area, Street):
        area = replace(area, name=streets_of(index).find(area.name)[0])
    return Claim(area, views_in(index, replace(area, radius_m=max(area.radius_m, STREET_RADIUS_M))))


def judge(index: Index, claim: Claim, location: Location, *, plausible: bool) -> Verification:
    """Give the verdict. The claim is `plausible` if the imagery of its own place matches the photo too."""
    lat, lon = location.lat, location.lon
    apart_m = None if lat is None or lon is None else distance_from_m(index, claim.area, lat, lon)
    verdict, reason = _verdict(claim, location, apart_m, plausible=plausible)
    return Verification(
        **location.location_fields(),
        verdict=verdict,
        reason=reason,
        claim=claim.place,
        radius_m=claim.area.radius_m,
        distance_m=None if apart_m is None else round(apart_m, 1),
    )


def _verdict(
    claim: Claim, location: Location, apart_m: float | None, *, plausible: bool
) -> tuple[Verdict, str]:
    if location.error:
        return "error", location.error
    radius_m, error_m = claim.area.radius_m, location.error_radius_m or 0
    located = apart_m is not None and location.status == "located"
    apart_m = apart_m or 0
    where = location.place and f"{location.place}, {spoken_distance(apart_m)} from the claimed place"
    if located and apart_m <= radius_m and error_m <= 2 * radius_m:
        return "confirmed", f"The photo matches imagery at {where}."
    if not claim.views.any():
        elsewhere = f" The photo does match imagery at {where}." if located else ""
        return "not_covered", f"The index has no imagery of the claimed place to compare with.{elsewhere}"
    if not located:
        guess = f" The best guess is {where}." if where else ""
        return "unsure", f"No place matches the photo well enough, which does not disprove the claim.{guess}"
    if apart_m <= radius_m + _MARGIN_RADII * error_m:
        return (
            "unsure",
            f"The photo matches imagery at {where}. At ±{error_m:.0f} m, that is too close to call.",
        )
    if plausible:
        return "unsure", f"The photo matches best at {where}, but it resembles the claimed place too."
    return "contradicted", f"The photo does not match the claimed place. It matches imagery at {where}."


def spoken_distance(metres: float) -> str:
    """Return a distance in metres or kilometres."""
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:,.1f} km"
