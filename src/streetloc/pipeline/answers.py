"""Putting a result in the documented form."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streetloc.city.streets import streets_of
from streetloc.index_build.index import Index
from streetloc.pipeline.locate import Result
from streetloc.query.calibration import calibration_of
from streetloc.query.ranking import Ranked
from streetloc.query.results import Candidate, Location, place_name

_UNDONE = {
    "borders": "The photo was found inside bars or other borders, which were cut away.",
    "mirroring": "The picture seems mirrored: the place matches far better once it is flipped back. A symmetric "
    "facade or a reflection in a window can do the same, so check any lettering.",
    "tilt": "The photo leans, and was turned upright.",
}


def to_location(index: Index, result: Result, top: int) -> Location:
    """Return the answer, with the `top` candidates."""
    query, pose, confidence = result.query, result.estimate.pose, result.estimate.confidence
    if query.error:
        return Location(query.name, "error", error=query.error)
    area, best = result.scope.area, result.ranking[0].picture if result.ranking else 0
    borrowed = calibration_of(index.holder(best)).borrowed
    location = Location(
        query.name,
        "uncertain" if borrowed and confidence.status == "located" else confidence.status,
        confidence=round(confidence.position, 3),
        candidates=[to_candidate(index, ranked) for ranked in result.ranking[:top]],
        undone=list(query.undone),
        area_images=None if area is None else len(np.unique(index.picture_of_view[area])),
        better_outside=to_candidate(index, result.better_outside) if result.better_outside else None,
    )
    location = replace(location, note=" ".join(_notes(location, borrowed=borrowed)) or None)
    if location.status == "no_match" or pose is None:
        return location
    return replace(
        location,
        lat=round(pose.lat, 7),
        lon=round(pose.lon, 7),
        heading=None if pose.heading_deg is None else round(pose.heading_deg, 1) % 360,
        error_radius_m=round(pose.error_radius_m, 1),
        street=streets_of(index).name_at(pose.lat, pose.lon),
    )


def _notes(location: Location, *, borrowed: bool) -> Iterator[str]:
    yield from (_UNDONE[edit] for edit in location.undone)
    if location.area_images == 0:
        yield "The index has no imagery in the search area."
    if outside := location.better_outside:
        place = place_name(outside.lat, outside.lon, outside.street)
        yield f"The photo matches better outside the search area, at {place}."
    if borrowed:
        yield "Nothing is called located with this recipe until `streetloc calibrate` has been run."


def to_candidate(index: Index, ranked: Ranked) -> Candidate:
    """Describe a ranked picture."""
    record = index.record(ranked.picture)
    inliers = sum(int(match.inliers.sum()) for match in ranked.matches)
    return Candidate(
        *(record.id, record.lat, record.lon, round(ranked.score, 3), inliers, record.picture.label),
        *(record.captured_at, record.credit, record.licence),
        keypoints=None if ranked.keypoints is None else len(ranked.keypoints),
        street=streets_of(index).name_at(record.lat, record.lon),
    )
