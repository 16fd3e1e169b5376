"""Undoing what may have been done to a photo that was found online: borders, mirroring and tilt."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from streetloc.arrays import Floats
from streetloc.index_build.index import Index
from streetloc.pipeline.locate import Result
from streetloc.preprocessing.borders import find_photo
from streetloc.preprocessing.crops import crop_picture, flat_picture
from streetloc.preprocessing.edges import lean_deg
from streetloc.preprocessing.stitching import load_pixels
from streetloc.preprocessing.views import scale_to_area
from streetloc.query.strength import match_strength
from streetloc.query.verification import Match
from streetloc.sources.record import Picture

_WORKING_PIXELS = 400_000
_TESTED_CANDIDATES = 8
_MIN_TILT_DEG = 7


def without_borders(_: Index, result: Result, picture: Picture) -> Picture | None:
    """Return the photo inside a picture's bars or chrome, if it has any."""
    [view] = result.query.views.values()
    edges = find_photo(view)
    return crop_picture(replace(picture, focal_px=None), edges) if edges else None


def unmirrored(index: Index, result: Result, picture: Picture) -> Picture | None:
    """Return the mirror image, if the photo's features fit the likeliest references better in that layout.

    A patch's descriptor changes little in a mirror, so this test needs no second pass of the network.
    """
    likely = sorted((ranked.matches[0] for ranked in result.overall), key=lambda match: -match.similarity)
    located = result.estimate.confidence.status == "located"
    tested = result.ranking[0].matches[:1] if located else likely[:_TESTED_CANDIDATES]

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
    if abs(tilt_deg := lean_deg(view)) < _MIN_TILT_DEG:
        return None
    pixels = scale_to_area(load_pixels(picture, _WORKING_PIXELS), _WORKING_PIXELS)
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), tilt_deg, 1)
    turned = cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return flat_picture(picture, np.asarray(turned, np.uint8), picture.width)


RESTORERS: dict[str, Callable[[Index, Result, Picture], Picture | None]] = {
    "borders": without_borders,
    "mirroring": unmirrored,
    "tilt": levelled,
}
"""What can be undone, in the order in which it is tried. Each gives None where it sees no sign of its edit."""


def _mirrored(match: Match) -> Match:
    points: Floats = match.query.points * np.array([-1, 1], np.float32)
    return replace(match, query=replace(match.query, points=points))
