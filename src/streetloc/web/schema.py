"""The bodies of the API's answers, besides locations and verdicts."""

from dataclasses import dataclass
from typing import Any

from streetloc.index_build.summary import IndexInfo
from streetloc.preprocessing.projection import Camera
from streetloc.query.results import Candidate, Location
from streetloc.sources.record import Sphere
from streetloc.tasks.claims import Verification
from streetloc.web import limits
from streetloc.web.basemap import Basemap

Rows = list[list[float]]


@dataclass(frozen=True)
class Refusal:
    """Why a request was refused, in one line. An unreadable photo's refusal is a whole `Location`."""

    error: str


@dataclass(frozen=True)
class Pane:
    """One side of a comparison: its number in `images`, if it can be shown, and its width over its height.

    Of a panorama, it is what `camera` sees of `sphere`.
    """

    image: int | None
    aspect: float
    camera: Camera
    sphere: Sphere | None


@dataclass(frozen=True)
class Pair:
    """A window of the photo and one of a reference. Points are fractions of their window's size.

    A row of `inliers` is x and y in the photo, then in the reference. The last `keypoints` rows are the second
    look's. `features` are all those of the photo, and `kept` those that passed the filter.
    """

    photo: Pane
    reference: Pane
    missing: str | None
    inliers: Rows
    keypoints: int
    colours: list[str]
    features: Rows
    kept: Rows


@dataclass(frozen=True)
class CandidateEvidence(Pair):
    """A candidate's best pair of windows. A panorama's other matching windows are in `other_directions`.

    `source` is the route, under /api, of the candidate's whole image.
    """

    candidate: Candidate
    source: str
    other_directions: list[Pair]


@dataclass(frozen=True)
class Explanation:
    """An answer with its evidence. `images` are data URLs, and the first is the whole photo as it was sent.

    `at_claim` is the best image at a claimed place that was not confirmed. `commit` is that of the index.
    """

    location: Verification | Location
    panorama: bool
    grid: int
    kept_colour: str
    evidence: list[CandidateEvidence]
    at_claim: CandidateEvidence | None
    images: list[str]
    commit: str


@dataclass(frozen=True)
class Frame:
    """A video's frame, named like `walk.mp4#t=12.0`, as a data URL."""

    name: str
    image: str


@dataclass(frozen=True)
class Place:
    """A street's `lines` or a `centre`, in latitudes and longitudes. `name` is what `at` and `near` take."""

    name: str
    lines: list[Rows]
    centre: tuple[float, float] | None
    radius_m: float


@dataclass(frozen=True)
class IndexSummary(IndexInfo):
    """What `streetloc info` prints, and what a client needs to know of the server."""

    districts: int
    has_street_names: bool
    commit: str
    basemap: Basemap
    max_upload_bytes: int
    max_together: int
    max_reported: int


@dataclass(frozen=True)
class Health:
    """`waiting` counts the requests whose photos are in hand."""

    status: str
    waiting: int


_CAUSES = {
    401: "The token is missing or wrong.",
    403: "Another site's page asked, or the host is not loopback and the server has no token.",
    404: "The index no longer holds this image, or its file has moved or changed.",
    408: f"The upload took over {limits.MAX_UPLOAD_S} s.",
    413: "The body is over the limit.",
    422: "The photo or an option cannot be used.",
    429: "The queue is full; see `Retry-After`.",
    503: "The index or the model cannot be used just now.",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe refusals for OpenAPI."""
    return {status: {"description": _CAUSES[status], "model": Refusal} for status in statuses}


def binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Describe an answer that is a file."""
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}
