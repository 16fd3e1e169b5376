"""Matching keypoints between a photo and its leading candidates' source images.

Patches confirm that two facades are alike; keypoints confirm that they are the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.errors import InputError
from streetloc.features.keypoints import Keypoints, detect_keypoints, match_keypoints
from streetloc.index_build.index import Index
from streetloc.preprocessing.crops import panorama_view
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import load_views
from streetloc.query.matching import distances
from streetloc.query.ranking import Ranked
from streetloc.query.regions import fit_affine, is_plausible
from streetloc.query.verification import Match
from streetloc.sources.fingerprints import is_unchanged
from streetloc.sources.record import Record

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
FREE_KEYPOINTS = 4
"""About what chance gives."""
_SCORE_WEIGHT = 2
_STATIC_WITHIN_PX = 15
_NO_KEYPOINTS = Keypoints(np.empty((0, 2), np.float32), np.empty(0), np.empty((0, 128)))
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
            theirs, to_window = _reference(record, match, index.recipe.views)
        except InputError:
            return ranked
        here, there = match_keypoints(own, theirs, static)
        bonus = _SCORE_WEIGHT * float(np.log1p(len(here) / FREE_KEYPOINTS))
        return replace(ranked, score=ranked.score + bonus, keypoints=np.hstack([here, to_window(there)]))

    rescored = {ranked.picture: ranked for ranked in mapper(rescore, chosen)}
    return sorted((rescored.get(ranked.picture, ranked) for ranked in ranking), key=lambda r: -r.score)


@lru_cache(maxsize=256)
def photo_keypoints(record: Record, views: ViewSettings) -> Keypoints:
    """Return a flat reference's keypoints. Photos of one street ask for the same ones."""
    [pixels] = load_views(record.picture, views).values()
    return detect_keypoints(pixels)


def _reference(
    record: Record, match: Match, views: ViewSettings
) -> tuple[Keypoints, Callable[[Floats], Floats]]:
    """Return a reference's keypoints, and the map from their pixels to those of its matched window.

    A panorama is rectified: cut towards the paired features, and warped until these lie as in the photo.
    """
    if record.picture.sphere is None:
        return photo_keypoints(record, views), lambda points: points
    rays, weights = match.window.camera.rays_at(*match.reference_points.T), match.pair_weights
    east, north, _ = weights**2 @ rays
    camera = replace(_WIDE, yaw_deg=round(float(np.degrees(np.arctan2(east, north))), -1))
    affine, size = fit_affine(match.query_points, camera.project(rays), weights), match.query.camera
    if not is_plausible(affine) or (wide := panorama_view(record.picture, camera)) is None:
        return _NO_KEYPOINTS, lambda points: points
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rectified = np.asarray(cv2.warpAffine(wide, affine, (size.width, size.height), flags=flags), np.uint8)

    def to_window(points: Floats) -> Floats:
        return match.window.camera.project(camera.rays_at(*(points @ affine[:, :2].T + affine[:, 2]).T))

    return detect_keypoints(rectified), to_window
