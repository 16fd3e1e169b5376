"""Putting a result in the documented form."""

from dataclasses import replace

from streetloc.index_build.index import Index
from streetloc.pipeline.locate import Result
from streetloc.query import confidence
from streetloc.query.ranking import Ranked
from streetloc.query.results import Candidate, Location


def to_location(index: Index, result: Result, top: int) -> Location:
    """Return the answer, with the `top` candidates."""
    query, pose = result.query, result.pose
    if query.error:
        return Location(query.name, "error", error=query.error)
    candidates = [_candidate(index, ranked) for ranked in result.ranking[:top]]
    status = confidence.status(result.confidence)
    location = Location(query.name, status, confidence=round(result.confidence, 3), candidates=candidates)
    if status == "no_match" or pose is None:
        return location
    return replace(
        location,
        lat=round(pose.lat, 7),
        lon=round(pose.lon, 7),
        heading=None if pose.heading_deg is None else round(pose.heading_deg, 1) % 360,
        error_radius_m=round(pose.error_radius_m, 1),
    )


def _candidate(index: Index, ranked: Ranked) -> Candidate:
    record = index.record(ranked.picture)
    inliers = sum(int(match.inliers.sum()) for match in ranked.matches)
    return Candidate(
        *(record.id, record.lat, record.lon, round(ranked.score, 3), inliers, str(record.picture.path)),
        *(record.captured_at, record.credit, record.licence),
    )
