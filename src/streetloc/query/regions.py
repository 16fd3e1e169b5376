"""Patch-region RANSAC: one affine map for the whole photo, and one for each cell of a grid over it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Floats, Ints, Mask
from streetloc.configs.settings import VerifySettings
from streetloc.preprocessing.projection import Camera

# Any three pairs fit an affine map, so they prove nothing.
_FREE_PAIRS = 3
_MAX_AREA_RATIO = 25


@dataclass(frozen=True, slots=True)
class RegionInliers:
    """Which pairs agree with the whole photo's map, and which with their own region's."""

    whole: Mask
    regional: Mask
    regions: Ints

    @classmethod
    def untested(cls, pairs: int) -> RegionInliers:
        """Return the result for pairs that got no RANSAC."""
        return cls(np.zeros(pairs, bool), np.zeros(pairs, bool), np.zeros(pairs, int))


def region_numbers(points: Floats, camera: Camera, grid: int) -> Ints:
    """Return the grid cell of each point, counted along rows."""
    columns, rows = np.clip(
        ((points + 0.5) / (camera.width, camera.height) * grid).astype(int), 0, grid - 1
    ).T
    return np.asarray(rows * grid + columns)


def verify_regions(
    query: Floats, reference: Floats, camera: Camera, settings: VerifySettings
) -> RegionInliers:
    """Test paired points, (n, 2) each. Regions let a near facade and a far one each keep their own map."""
    regions, regional = region_numbers(query, camera, settings.grid), np.zeros(len(query), bool)
    for region in range(settings.grid**2):
        inside = np.flatnonzero(regions == region)
        regional[inside] = affine_inliers(query[inside], reference[inside], settings)
    separate = settings.whole_image and settings.grid > 1
    return RegionInliers(
        affine_inliers(query, reference, settings) if separate else regional, regional, regions
    )


def affine_inliers(query: Floats, reference: Floats, settings: VerifySettings) -> Mask:
    """Return the pairs that one plausible map explains."""
    if len(query) > _FREE_PAIRS:
        transform, inliers = cv2.estimateAffine2D(
            query, reference, None, cv2.RANSAC, settings.residual_px, settings.trials, 0.99, 0
        )
        if transform is not None and np.count_nonzero(inliers) > _FREE_PAIRS and is_plausible(transform):
            return np.asarray(inliers[:, 0], bool)
    return np.zeros(len(query), bool)


def is_plausible(affine: NDArray[Any]) -> bool:
    """Say whether a (2, 3) map neither mirrors nor collapses."""
    (a, b, _), (c, d, _) = affine.tolist()
    return bool(1 / _MAX_AREA_RATIO < a * d - b * c < _MAX_AREA_RATIO)


def zoom_of(affine: Floats) -> float:
    """Return the factor by which a (2, 3) map scales lengths, on average."""
    return float(np.sqrt(abs(np.linalg.det(affine[:, :2]))))


def fit_affine(query: Floats, reference: Floats, weights: Floats, tolerance_px: float = 19) -> Floats:
    """Return the (2, 3) map that suits most of the weight, by iteratively reweighted least squares."""
    inputs, trust = np.insert(query, 2, 1, axis=1), weights
    for _ in range(5):
        affine = np.linalg.lstsq(inputs * trust[:, None], reference * trust[:, None])[0]
        trust = weights / np.hypot(1, np.linalg.norm(inputs @ affine - reference, axis=1) / tolerance_px)
    return np.asarray(affine.T, float)
