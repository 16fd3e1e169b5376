"""DELF features: the best cells of ResNet-50 over an image pyramid."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import ResnetSettings
from streetloc.features.local import Features
from streetloc.features.runtime import Model, Network
from streetloc.features.weights import Weights

if TYPE_CHECKING:
    from torch import nn

# This ResNet strides in its 3x3 convolutions and pads evenly, so cell i is centred on pixel 16 i.
STRIDE_PX = 16
RECEPTIVE_FIELD_PX = 267


def resnet_model(settings: ResnetSettings, weights: Weights) -> Model:
    """Describe the network that `settings` names."""

    def make() -> nn.Module:
        from streetloc.features.models.resnet import Conv4

        with weights.loaded(settings.model, "ResNet-50 with an attention head") as (backbone, head):
            return Conv4(backbone, head)

    return Model(f"resnet {weights.identity}", make, np.zeros((64, 96, 3), np.uint8), weights.ranges)


class PyramidExtractor:
    """Scores the cells of every scale, suppresses overlaps and keeps the best."""

    def __init__(self, network: Network, settings: ResnetSettings) -> None:
        self._network, self._settings = network, settings
        self.batch = max(network.batch // len(settings.scales), 1)

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features, the best first."""
        pyramids = [[_resize(view, scale) for scale in self._settings.scales] for view in views]
        grids = iter(self._network([level for pyramid in pyramids for level in pyramid]))
        return [self._choose(pyramid, [next(grids) for _ in pyramid]) for pyramid in pyramids]

    def _choose(self, pyramid: list[Pixels], grids: list[Floats]) -> Features:
        chosen = []
        # Boxes of different scales overlap too little to suppress each other, so each scale goes by itself.
        for level, grid in zip(pyramid, grids, strict=True):
            cells = grid.reshape(-1, grid.shape[2])
            centres = np.indices(grid.shape[:2])[::-1].reshape(2, -1).T * STRIDE_PX + 0.5
            boxes = np.hstack([centres, np.full_like(centres, RECEPTIVE_FIELD_PX)])
            kept = np.array(
                cv2.dnn.NMSBoxes(boxes.tolist(), cells[:, -1].tolist(), 0, self._settings.max_overlap), int
            )
            chosen.append((cells[kept], centres[kept] / level.shape[1::-1]))
        cells, xy = (np.concatenate(parts) for parts in zip(*chosen, strict=True))
        best = np.argsort(-cells[:, -1], kind="stable")[: self._settings.limit]
        return Features(cells[best, :-1], xy[best].astype(np.float32), cells[best, -1])


def _resize(view: Pixels, scale: float) -> Pixels:
    size = [max(round(side * scale), 1) for side in view.shape[1::-1]]
    return np.asarray(
        cv2.resize(view, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR), np.uint8
    )
