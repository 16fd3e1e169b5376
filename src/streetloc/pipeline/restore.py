"""Undoing what may have been done to a photo that was found online: borders, mirroring, tilt and zoom."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from streetloc.arrays import Floats
from streetloc.index_build.index import Index
from streetloc.pipeline.locate import HOPELESS_BELOW, SURE_FROM, Result
from streetloc.preprocessing.borders import find_photo
from streetloc.preprocessing.crops import crop_picture, flat_picture
from streetloc.preprocessing.edges import lean_deg
from streetloc.preprocessing.stitching import load_pixels
from streetloc.preprocessing.views import scale_to_area
from streetloc.query.photo import Scale
from streetloc.query.regions import fit_affine, zoom_of
from streetloc.query.strength import match_strength
from streetloc.query.verification import Match
from streetloc.sources.record import Picture

_WORKING_PIXELS = 400_000
_TESTED_CANDIDATES = 8
_MIN_TILT_DEG = 7
_ZOOMED_BELOW, _SHRINK = 0.85, 0.6
# Facades and arcades are often symmetric, so a claim of mirroring needs such gains, and this many keypoints.
_MIRROR_GAIN, _MIRROR_STRENGTH, _MIRROR_KEYPOINTS = 20, 0.8, 12

SecondLook = Callable[..., Result]


def without_borders(_: Index, result: Result, picture: Picture) -> Picture | None:
    """Return the photo inside a picture's bars or chrome, if it has any."""
    [view] = result.query.views.values()
    edges = None if result.located else find_photo(view)
    return crop_picture(replace(picture, focal_px=None), edges) if edges else None


def unmirrored(index: Index, result: Result, picture: Picture) -> Picture | None:
    """Return the mirror image, if the photo's features fit the likeliest references better in that layout.

    A patch's descriptor changes little in a mirror, so this test needs no second pass of the network.
    """
    likely = sorted((ranked.matches[0] for ranked in result.overall), key=lambda match: -match.similarity)
    # A symmetric facade can be located in a mirror too, and then the user should still hear of it.
    tested = result.ranking[0].matches[:1] if result.located else likely[:_TESTED_CANDIDATES]

    def strongest(*, mirror: bool) -> float:
        matches = (_mirrored(match) if mirror else match for match in tested)
        return max((match_strength(index, match, panorama=False) for match in matches), default=0)

    if strongest(mirror=True) <= strongest(mirror=False):
        return None
    pixels = scale_to_area(load_pixels(picture, _WORKING_PIXELS), _WORKING_PIXELS)
    return flat_picture(picture, pixels[:, ::-1], picture.width)


def levelled(_: Index, result: Result, picture: Picture) -> Picture | None:
    """Return the photo turned upright, if its edges lean."""
    [view] = result.query.views.values()
    if result.located or abs(tilt_deg := lean_deg(view)) < _MIN_TILT_DEG:
        return None
    pixels = scale_to_area(load_pixels(picture, _WORKING_PIXELS), _WORKING_PIXELS)
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), tilt_deg, 1)
    turned = cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return flat_picture(picture, np.asarray(turned, np.uint8), picture.width)


def missing_scale(result: Result) -> Scale | None:
    """Return a smaller scale to describe an unsure photo at, if it shows the scene larger than its best match."""
    if result.located or result.estimate.confidence.place < HOPELESS_BELOW:
        return None
    match, (across, down) = result.ranking[0].matches[0], next(iter(result.query.features))
    zoom = zoom_of(fit_affine(match.query_points, match.reference_points, match.pair_weights))
    return (_SHRINK * across, _SHRINK * down) if zoom < _ZOOMED_BELOW * across else None


def likelier(before: Result, restored: Result, look: SecondLook) -> Result:
    """Choose the result whose place is likelier."""
    return max(before, look(restored), key=lambda result: result.estimate.confidence.odds)


def mirrored_if_proven(before: Result, restored: Result, look: SecondLook) -> Result:
    """Choose the mirror image only if it matches far better, and outnumbers any keypoints of the photo as it is."""
    old, new = (result.estimate.features.get("strength", 0) for result in (before, restored))
    if not restored.ranking or new - old < _MIRROR_STRENGTH:
        return before
    vouching = before.ranking[0].keypoint_count if before.ranking else 0
    restored = look(restored, even_if_sure=vouching >= _MIRROR_KEYPOINTS)
    best, confidence = restored.ranking[0], restored.estimate.confidence
    # Odds level off once a photo is located, but the match's strength does not.
    gained = (
        before.located and restored.located
    ) or confidence.odds > _MIRROR_GAIN * before.estimate.confidence.odds
    if best.keypoints is None:
        return restored if gained and confidence.place >= SURE_FROM else before
    return restored if gained and best.keypoint_count >= max(_MIRROR_KEYPOINTS, 2 * vouching) else before


class Restorer(NamedTuple):
    """`undo` gives None where it sees no sign of its edit. `choose` gets the restored photo's first pass."""

    undo: Callable[[Index, Result, Picture], Picture | None]
    choose: Callable[[Result, Result, SecondLook], Result] = likelier


RESTORERS = {
    "borders": Restorer(without_borders),
    "mirroring": Restorer(unmirrored, mirrored_if_proven),
    "tilt": Restorer(levelled),
}
"""What can be undone, in the order in which it is tried."""


def _mirrored(match: Match) -> Match:
    points: Floats = match.query.points * np.array([-1, 1], np.float32)
    return replace(match, query=replace(match.query, points=points))
