"""Upright RootSIFT keypoints, and the pairs of them that their neighbours confirm."""

from typing import NamedTuple

import cv2
import numpy as np

from streetloc.arrays import Floats, Mask, Pixels

_MAX_KEYPOINTS = 1000
_CONTRAST = 0.02
_MAX_RATIO = 0.9
_NEIGHBOURHOOD_PX = 77
_SLACK_PX = 2.8
_STRETCH = 0.3
_MAX_LOG_SCALE_CHANGE = 0.5
_MIN_SUPPORT = 2


class Keypoints(NamedTuple):
    """`points` (n, 2) in pixels, their `sizes` (n,) and unit `descriptors` (n, 128)."""

    points: Floats
    sizes: Floats
    descriptors: Floats


def detect_keypoints(pixels: Pixels) -> Keypoints:
    """Return the strongest keypoints. Equalizing first brings night and shade closer to daylight."""
    grey = cv2.createCLAHE(2, (4, 4)).apply(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    sift = cv2.SIFT.create(contrastThreshold=_CONTRAST)
    distinct = {keypoint.pt: keypoint for keypoint in sift.detect(grey)}.values()
    found = sorted(distinct, key=lambda keypoint: -keypoint.response)[:_MAX_KEYPOINTS]
    for keypoint in found:
        keypoint.angle = 0
    described = np.array(sift.compute(grey, found)[1] if found else (), np.float32).reshape(-1, 128)
    table = np.array([(*keypoint.pt, keypoint.size) for keypoint in found], np.float32).reshape(-1, 3)
    return Keypoints(table[:, :2], table[:, 2], np.sqrt(described / (described.sum(1, keepdims=True) + 1e-6)))


def match_keypoints(these: Keypoints, those: Keypoints, usable: Mask) -> tuple[Floats, Floats]:
    """Return the points of the mutual nearest neighbours that pass the ratio test and agree locally.

    A pair is kept if two others nearby moved as its own change of size predicts. That allows for any parallax,
    yet fits chance far less often than a free fundamental matrix does. Only `usable` ones of `these` count.
    """
    if min(len(these.points), len(those.points)) < 2:
        return these.points[:0], those.points[:0]
    similarity = these.descriptors @ those.descriptors.T
    nearest, closest = similarity.argmax(1), similarity.max(1)
    own = np.flatnonzero((similarity.max(0)[nearest] == closest) & usable)
    second = np.partition(similarity[own], -2, axis=1)[:, -2]
    own = own[1.0001 - closest[own] < _MAX_RATIO**2 * (1.0001 - second)]
    here, there = these.points[own], those.points[nearest[own]]
    growth = np.log(these.sizes[own] / those.sizes[nearest[own]])[:, None]
    step_here, step_there = (z - z.T for z in (here.view(np.complex64), there.view(np.complex64)))
    apart, missed = np.abs(step_here), np.abs(step_here - np.exp((growth + growth.T) / 2) * step_there)
    neighbours = (
        (apart > 2) & (apart < _NEIGHBOURHOOD_PX) & (np.abs(growth - growth.T) < _MAX_LOG_SCALE_CHANGE)
    )
    confirmed = (neighbours & (missed < _SLACK_PX + _STRETCH * apart)).sum(1) >= _MIN_SUPPORT
    return here[confirmed], there[confirmed]
