"""ORB features, the paper's hand-crafted baseline."""

from collections.abc import Sequence

import cv2
import numpy as np

from streetloc.arrays import Pixels
from streetloc.configs.settings import OrbSettings
from streetloc.features.local import Features


class OrbExtractor:
    """Gives each descriptor's 256 bits as ±1, so that they pass through the same PCA and codes as any other."""

    batch = 1

    def __init__(self, settings: OrbSettings) -> None:
        self._limit = settings.limit

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features; a blank one has none."""
        return [self._describe(view) for view in views]

    def _describe(self, view: Pixels) -> Features:
        grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
        points, packed = cv2.ORB.create(self._limit).detectAndCompute(grey, None)
        bits = np.unpackbits(np.asarray(packed if points else (), np.uint8).reshape(-1, 32), axis=1)
        xy = (np.reshape([point.pt for point in points], (-1, 2)) + 0.5) / grey.shape[::-1]
        strength = np.array([point.response for point in points], np.float32)
        return Features(bits.astype(np.float32) * 2 - 1, xy.astype(np.float32), strength)
