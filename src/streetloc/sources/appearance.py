"""What an image's pixels say about its projection, for when its tags do not."""

from pathlib import Path

import numpy as np
from PIL import Image

from streetloc.arrays import Floats, Pixels
from streetloc.sources.claims import UnusableError

_MIN_HEIGHT, _HEIGHT = 16, 128
_MIN_BROKEN_ROWS = 0.1
_MIN_FLATNESS = 0.4
_DARK = 32


def looks_flat(path: Path, pixels: Pixels) -> bool:
    """Say whether an image that may be a panorama proves to be a flat photo. A featureless one proves nothing.

    Raises `UnusableError` for the two circles that a 360° camera records before stitching.
    """
    height = min(len(pixels), pixels.shape[1] // 2, _HEIGHT)
    if height < _MIN_HEIGHT:
        return False
    small = np.asarray(Image.fromarray(pixels).resize((2 * height, height), Image.Resampling.BOX), np.float32)
    if _is_dual_fisheye(small.max(axis=2)):
        raise UnusableError("unstitched", "it holds two fisheye circles; stitch it in the camera's app", path)
    # A panorama's left and right edges are neighbours, so they differ no more than the columns beside them.
    steps = np.abs(np.diff(small, axis=1, append=small[:, :1])).mean(axis=2)
    seam, beside = steps[:, -1], steps[:, [0, 1, -3, -2]].max(axis=1)
    seam_ratio = (seam.mean() + 1) / (beside.mean() + 1)
    # Its top and bottom rows are each one point drawn out, so they hold far less detail than its middle.
    detail = steps[:, :-1].mean(axis=1)
    pole_ratio = max(detail[0], detail[-1]) / (detail[height // 4 : -height // 4].mean() + 0.5)
    # The cap lets smooth poles outvote a seam that was stitched badly.
    flatness = min(seam_ratio, 3) * (pole_ratio + 0.05)
    is_broken = seam_ratio > 1.1 or np.mean(seam > 2 * beside + 5) > _MIN_BROKEN_ROWS
    return bool(is_broken and flatness > _MIN_FLATNESS)


def _is_dual_fisheye(brightness: Floats) -> bool:
    y, x = np.indices(brightness.shape) % len(brightness) / (len(brightness) / 2) - 1
    radius = np.hypot(x, y)
    corners = np.percentile(brightness[radius > 1.15], 90)
    # A panorama with black above and below has dark corners too, but no circles that reach between them.
    caps = brightness[(radius < 0.9) & (np.abs(y) > 0.6)].mean()
    return bool(corners < _DARK and caps > 2 * corners + _DARK / 2)
