"""What `locate` answers."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from streetloc.errors import InputError

MAX_TOP = 1000
Status = Literal["located", "uncertain", "no_match", "error"]


def check_top(top: int) -> None:
    """Refuse a number of candidates that is out of range."""
    if not 1 <= top <= MAX_TOP:
        raise InputError(f"top must be from 1 to {MAX_TOP}, not {top}")


def place_name(lat: float, lon: float, street: str | None) -> str:
    """Return a position as text, with its street if that is known."""
    return f"{lat:.6f}, {lon:.6f}" + (f" ({street})" if street else "")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reference image. Scores rank the candidates of one photo, and do not compare between photos.

    `inliers` counts paired patches, and `keypoints` the pairs of a second look, if it had one.
    """

    id: str
    lat: float
    lon: float
    score: float
    inliers: int
    path: str
    captured_at: str | None
    credit: str | None
    licence: str | None
    keypoints: int | None = None
    street: str | None = None


@dataclass(frozen=True, slots=True)
class Location:
    """Where a photo was taken. What is unknown is None, as is the position under `no_match`.

    `located` says that the place is right, and `confidence` is the chance that the position is within 25 m.
    If the place is right, nine positions in ten are within `error_radius_m`. `heading` is that of the photo's
    centre, in degrees clockwise from north. With a search area, `area_images` counts the references in it, and
    `better_outside` is a better match beyond it. `undone` lists the edits that were reversed to find the place.
    `note` says those things in words. `street` is the nearest named road within 30 m, in the index's road file.
    """

    photo: str
    status: Status
    lat: float | None = None
    lon: float | None = None
    heading: float | None = None
    confidence: float | None = None
    error_radius_m: float | None = None
    candidates: list[Candidate] = field(default_factory=list)
    error: str | None = None
    area_images: int | None = None
    better_outside: Candidate | None = None
    undone: list[str] = field(default_factory=list)
    note: str | None = None
    street: str | None = None

    @property
    def place(self) -> str | None:
        """The position and its street, as text."""
        return None if self.lat is None or self.lon is None else place_name(self.lat, self.lon, self.street)

    def location_fields(self) -> dict[str, Any]:
        """Return the keywords that make this `Location`, without any that a subclass adds."""
        return {part.name: getattr(self, part.name) for part in fields(Location)}

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--format json` prints."""
        return asdict(self)
