"""Corners with upright RootSIFT descriptors, and the pairs of them that their neighbours confirm.

Both pictures must show the scene at about one scale, which spares the cost of a scale space.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from streetloc.arrays import Floats, Mask, Pixels
from streetloc.query.matching import count_agreeing, mutual_pairs

_MAX_KEYPOINTS = 850
_MIN_QUALITY = 0.005
_SPACING_PX = 3
# SIFT describes a square six times as wide.
_SIZE_PX = 3
_MAX_RATIO = 0.9
_SLACK_PX = 2.8
_STRETCH = 0.3
_MIN_SUPPORT = 2


class Keypoints(NamedTuple):
    """`points` (n, 2) in pixels, and their unit `descriptors` (n, 128)."""

    points: Floats
    descriptors: Floats


def detect_keypoints(pixels: Pixels) -> Keypoints:
    """Return the strongest corners. Equalizing first brings night and shade closer to daylight."""
    grey = cv2.createCLAHE(2, (4, 4)).apply(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    corners: Any = cv2.goodFeaturesToTrack(grey, _MAX_KEYPOINTS, _MIN_QUALITY, _SPACING_PX)
    if corners is None:
        return Keypoints(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    points = corners.reshape(-1, 2)
    upright = [cv2.KeyPoint(x, y, _SIZE_PX, angle=0) for x, y in points.tolist()]
    described = np.asarray(cv2.SIFT.create(nOctaveLayers=1, sigma=1).compute(grey, upright)[1], np.float32)
    return Keypoints(points, np.sqrt(described / (described.sum(1, keepdims=True) + 1e-6)))


def match_keypoints(these: Keypoints, those: Keypoints, usable: Mask) -> tuple[Floats, Floats]:
    """Return the points of the mutual nearest neighbours that pass the ratio test and agree locally.

    A pair is kept if two others nearby moved the same way. That allows for parallax, yet fits chance far less
    often than a free fundamental matrix does. Only `usable` ones of `these` count.
    """
    if min(len(these.points), len(those.points)) < 2:
        return these.points[:0], those.points[:0]
    similarity = these.descriptors @ those.descriptors.T
    theirs, own, closest = mutual_pairs(similarity, 0)[0]
    similarity[own, theirs] = 0
    kept = usable[own] & (1.0001 - closest < _MAX_RATIO**2 * (1.0001 - similarity[own].max(1)))
    here, there = these.points[own[kept]], those.points[theirs[kept]]
    confirmed = count_agreeing(there, here, slack_px=_SLACK_PX, stretch=_STRETCH) >= _MIN_SUPPORT
    return here[confirmed], there[confirmed]
