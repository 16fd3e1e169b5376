"""DINOv2 features: one for each patch of a view."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import Dinov2Settings
from streetloc.features.local import PATCH_PX, Features
from streetloc.features.runtime import Model, Network
from streetloc.features.weights import Weights

if TYPE_CHECKING:
    from torch import nn


def dinov2_model(settings: Dinov2Settings, weights: Weights, *, vectors: bool = False) -> Model:
    """Describe the network that `settings` names. With `vectors` it is MegaLoc, and describes whole views too."""
    name = "MegaLoc" if vectors else "DINOv2"

    def make() -> nn.Module:
        from streetloc.features.models.dinov2 import Dinov2
        from streetloc.features.models.megaloc import MegaLoc

        with weights.loaded(settings.model, f"{name} with a block {settings.block}") as (backbone, _):
            return (MegaLoc if vectors else Dinov2)(backbone, settings.block)

    example = np.zeros((5 * PATCH_PX, 7 * PATCH_PX, 3), np.uint8)
    return Model(f"{name.lower()} {weights.identity} {settings.block}", make, example, weights.ranges)


def patch_grid(width: float, height: float) -> tuple[int, int]:
    """Return how many columns and rows of patches come nearest to a size."""
    return max(round(width / PATCH_PX), 1), max(round(height / PATCH_PX), 1)


def whole_patches(view: Pixels) -> Pixels:
    """Stretch a view by a few pixels, so that patches cover it exactly."""
    size = [count * PATCH_PX for count in patch_grid(view.shape[1], view.shape[0])]
    return view if size == [view.shape[1], view.shape[0]] else np.asarray(cv2.resize(view, size), np.uint8)


class PatchExtractor:
    """Keeps every patch."""

    def __init__(self, network: Network) -> None:
        self._network, self.batch = network, network.batch

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's patches, along rows, and its vector if the network gives one."""
        outputs = self._network([whole_patches(view) for view in views])
        return [
            _from_grid(*output) if isinstance(output, tuple) else _from_grid(output) for output in outputs
        ]


def _from_grid(grid: Floats, vector: Floats | None = None) -> Features:
    rows, columns, channels = grid.shape
    return Features(grid.reshape(-1, channels), *_layout(rows, columns), vector)


@lru_cache(maxsize=64)
def _layout(rows: int, columns: int) -> tuple[Floats, Floats]:
    """Return the patches' centres and their strengths, which are all one."""
    xy = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) / (columns, rows)
    return xy.astype(np.float32, order="C"), np.ones(len(xy), np.float32)
