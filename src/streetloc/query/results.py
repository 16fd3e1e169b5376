"""What `locate` answers."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from streetloc.errors import InputError

MAX_TOP = 1000
Status = Literal["located", "uncertain", "no_match", "error"]


def check_top(top: int) -> None:
    """Refuse a number of candidates that is out of range."""
    if not 1 <= top <= MAX_TOP:
        raise InputError(f"top must be from 1 to {MAX_TOP}, not {top}")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reference image. Scores rank the candidates of one photo, and do not compare between photos."""

    id: str
    lat: float
    lon: float
    score: float
    inliers: int
    path: str
    captured_at: str | None
    credit: str | None
    licence: str | None


@dataclass(frozen=True, slots=True)
class Location:
    """Where a photo was taken. What is unknown is None, as is the position under `no_match`.

    `heading` is that of the photo's centre, in degrees clockwise from north. `confidence` is the chance that
    the position is within 25 m. If the street is right, nine positions in ten are within `error_radius_m`.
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

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--format json` prints."""
        return asdict(self)
