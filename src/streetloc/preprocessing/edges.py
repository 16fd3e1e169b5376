"""The direction of the edges in each small cell of a picture, and the tilt that they show."""

from typing import NamedTuple

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels

_CELL_PX = 8
# The squared gradient, in grey levels a pixel, below which a cell is mostly noise.
_FAINT = 30
_TILTS_DEG = np.arange(-30, 31)
_TOLERANCE_DEG = 4
# Perspective and roofs lean too, so a tilt needs this many times the support of standing upright.
_TILT_ODDS = 2


class Cells(NamedTuple):
    """`middles` (n, 2) in pixels, `normals` in radians clockwise from the right, and `weights` from 0 to 1."""

    middles: Floats
    normals: Floats
    weights: Floats


def straightest_cells(pixels: Pixels, count: int | None = None) -> Cells:
    """Return the cells whose structure tensors come nearest to having one direction."""
    rows, columns = (max(side // _CELL_PX, 1) for side in pixels.shape[:2])
    grey = cv2.cvtColor(pixels[: rows * _CELL_PX, : columns * _CELL_PX], cv2.COLOR_RGB2GRAY)
    dx, dy = (cv2.Scharr(grey, cv2.CV_32F, x, 1 - x, scale=1 / 32) for x in (1, 0))
    xx, yy, xy = (
        cv2.resize(product, (columns, rows), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
        for product in (dx * dx, dy * dy, dx * dy)
    )
    coherence = np.hypot(xx - yy, 2 * xy) / (xx + yy + _FAINT)
    best = np.argsort(-coherence)[:count]
    middles = (np.array([best % columns, best // columns]).T + 0.5) * _CELL_PX - 0.5
    return Cells(middles, np.arctan2(2 * xy[best], (xx - yy)[best]) / 2, coherence[best] ** 4)


def lean_deg(pixels: Pixels) -> float:
    """Return how far a photo's upright edges lean clockwise, or 0 if they do not clearly lean."""
    _, normals, weights = straightest_cells(pixels)
    misses = (np.degrees(normals) - _TILTS_DEG[:, None]) / _TOLERANCE_DEG
    support = np.exp(-(misses**2) / 2) @ weights
    return float(_TILTS_DEG[support.argmax()]) if support.max() > _TILT_ODDS * support[_TILTS_DEG == 0] else 0
