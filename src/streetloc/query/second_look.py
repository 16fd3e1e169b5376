"""Matching keypoints between a photo and its leading candidates' source images.

Patches confirm that two facades are alike; keypoints confirm that they are the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.preprocessing.crops import panorama_view
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import load_views
from streetloc.query.keypoints import detect_keypoints, match_keypoints
from streetloc.query.matching import distances
from streetloc.query.ranking import Ranked
from streetloc.query.regions import fit_affine, is_plausible
from streetloc.query.verification import Match
from streetloc.sources.fingerprints import is_unchanged
from streetloc.sources.record import Record

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
FREE_KEYPOINTS = 4
"""About what chance gives."""
_STATIC_WITHIN_PX = 15
_WIDE = Camera(768, 576, 110, pitch_deg=10)


def look_again(
    index: Index, photo: Pixels, ranking: Sequence[Ranked], chosen: Sequence[Ranked], mapper: Mapper = map
) -> list[Ranked]:
    """Rank again, with the keypoints that the `chosen` candidates share with a flat photo."""
    own, query = detect_keypoints(photo), chosen[0].matches[0].query
    apart = distances(own.points, query.points)
    static = (apart.min(1) < _STATIC_WITHIN_PX) & (query.weights[apart.argmin(1)] > 0.5)

    def rescore(ranked: Ranked) -> Ranked:
        record, match = index.record(ranked.picture), ranked.matches[0]
        if not is_unchanged(record):
            return ranked
        try:
            rectified = _rectify(record, match, index.recipe.views)
        except InputError:
            return ranked
        if rectified is None:
            return replace(ranked, keypoints=np.empty((0, 4), np.float32))
        pixels, to_window = rectified
        here, there = match_keypoints(own, detect_keypoints(pixels), static)
        bonus = float(np.log1p(len(here) / FREE_KEYPOINTS))
        return replace(ranked, score=ranked.score + bonus, keypoints=np.hstack([here, to_window(there)]))

    rescored = {ranked.picture: ranked for ranked in mapper(rescore, chosen)}
    return sorted((rescored.get(ranked.picture, ranked) for ranked in ranking), key=lambda r: -r.score)


def _rectify(
    record: Record, match: Match, views: ViewSettings
) -> tuple[Pixels, Callable[[Floats], Floats]] | None:
    """Warp a reference until the paired features lie as in the photo, if a plausible map does that.

    Returns those pixels, and the map from them to the matched window. A panorama is cut towards the pairs first.
    """
    window, weights, size = match.window.camera, match.pair_weights, match.query.camera
    rays, camera = window.rays_at(*match.reference_points.T), window
    if record.picture.sphere:
        east, north, _ = weights**2 @ rays
        camera = replace(_WIDE, yaw_deg=round(float(np.degrees(np.arctan2(east, north))), -1))
    affine = fit_affine(match.query_points, camera.project(rays), weights)
    if not is_plausible(affine):
        return None
    if record.picture.sphere is None:
        [source] = load_views(record.picture, views).values()
    elif (source := panorama_view(record.picture, camera)) is None:
        return None

    def to_window(points: Floats) -> Floats:
        return window.project(camera.rays_at(*(points @ affine[:, :2].T + affine[:, 2]).T))

    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(source, affine, (size.width, size.height), flags=flags), np.uint8
    ), to_window
