"""Matching keypoints between a photo and its leading candidates' source images.

Patches confirm that two facades are alike; keypoints confirm that they are the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from streetloc.arrays import Floats, Mask, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.preprocessing.crops import panorama_view
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import load_views, stretched
from streetloc.query.keypoints import Keypoints, detect_keypoints, match_keypoints
from streetloc.query.matching import distances
from streetloc.query.ranking import Ranked
from streetloc.query.regions import fit_affine, is_plausible, zoom_of
from streetloc.query.verification import Match
from streetloc.sources.fingerprints import is_unchanged
from streetloc.sources.record import Picture

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
FREE_KEYPOINTS = 4
"""About what chance gives."""
_STATIC_WITHIN_PX = 15
_WIDE = Camera(768, 576, 110, pitch_deg=10)
_SCALES = (1, 0.7, 0.5)
_NO_PAIRS = np.empty((0, 4), np.float32)


def look_again(
    index: Index, photo: Pixels, ranking: Sequence[Ranked], chosen: Sequence[Ranked], mapper: Mapper = map
) -> list[Ranked]:
    """Rank again, with the keypoints that the `chosen` candidates share with a flat photo."""
    query = chosen[0].matches[0].query

    @cache
    def own_keypoints(scale: float) -> tuple[Keypoints, Mask]:
        own = detect_keypoints(stretched(photo, (scale, scale)))
        apart = distances(own.points / scale, query.points)
        return own, (apart.min(1) < _STATIC_WITHIN_PX) & (query.weights[apart.argmin(1)] > 0.5)

    def rescore(ranked: Ranked) -> Ranked:
        record = index.record(ranked.picture)
        if not is_unchanged(record):
            return ranked
        try:
            pairs = _pair(own_keypoints, record.picture, ranked.matches[0], index.recipe.views)
        except InputError:
            return ranked
        bonus = float(np.log1p(len(pairs) / FREE_KEYPOINTS))
        return replace(ranked, score=ranked.score + bonus, keypoints=pairs)

    rescored = {ranked.picture: ranked for ranked in mapper(rescore, chosen)}
    return sorted((rescored.get(ranked.picture, ranked) for ranked in ranking), key=lambda r: -r.score)


def _pair(
    own_keypoints: Callable[[float], tuple[Keypoints, Mask]],
    reference: Picture,
    match: Match,
    views: ViewSettings,
) -> Floats:
    """Warp a reference until the paired patches lie as in the photo, and return `Ranked.keypoints`."""
    window = camera = match.window.camera
    rays, weights = window.rays_at(*match.reference_points.T), match.pair_weights
    if reference.sphere:
        east, north, _ = weights**2 @ rays
        camera = replace(_WIDE, yaw_deg=round(float(np.degrees(np.arctan2(east, north))), -1))
    affine = fit_affine(match.query_points, camera.project(rays), weights)
    if not is_plausible(affine) or (source := _pixels(reference, camera, views)) is None:
        return _NO_PAIRS
    # A photo that shows the scene larger is shrunk, since the reference lacks its finest corners.
    scale = min(_SCALES, key=lambda scale: abs(scale - zoom_of(affine)))
    size = round(match.query.camera.width * scale), round(match.query.camera.height * scale)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rectified = cv2.warpAffine(source, affine / (scale, scale, 1), size, flags=flags)
    own, static = own_keypoints(scale)
    pairs = match_keypoints(own, detect_keypoints(np.asarray(rectified, np.uint8)), static)
    here, there = (points / scale for points in pairs)
    return np.hstack([here, window.project(camera.rays_at(*(there @ affine[:, :2].T + affine[:, 2]).T))])


def _pixels(reference: Picture, camera: Camera, views: ViewSettings) -> Pixels | None:
    if reference.sphere:
        return panorama_view(reference, camera)
    [pixels] = load_views(reference, views).values()
    return pixels
