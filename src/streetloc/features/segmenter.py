"""Labels features with the class of their pixel, by the PSPNet that ships with the package."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streetloc.arrays import Bytes, Mask, Pixels
from streetloc.configs.settings import Dinov2Settings
from streetloc.features.backbones import BACKBONES
from streetloc.features.extraction import load_extractor
from streetloc.features.local import Features
from streetloc.features.patches import patch_grid
from streetloc.features.runtime import Model, load_network
from streetloc.features.weights import SHIPPED, digest

if TYPE_CHECKING:
    from torch import nn

CLASSES = (
    *("sky", "building", "pole", "road", "pavement", "tree"),
    *("sign", "fence", "car", "pedestrian", "cyclist"),
)
TRANSIENT = ("sky", "road", "car", "pedestrian", "cyclist")
BACKBONE = Dinov2Settings("dinov2", "facebook/dinov2-small", 11)
CHANNELS = BACKBONES[BACKBONE.model].channels
WEIGHTS = SHIPPED / "segmenter.safetensors"


def is_wanted(labels: Bytes, keep: str) -> Mask:
    """Say which labels belong to the class that a filter keeps: `building`, or else all that is static."""
    wanted = [name == "building" if keep == "building" else name not in TRANSIENT for name in CLASSES]
    return np.array(wanted)[labels]


def head_model(weights: Path = WEIGHTS) -> Model:
    """Describe the trained head."""

    def make() -> "nn.Module":
        from safetensors.torch import load_file

        from streetloc.features.models.pspnet import PyramidHead

        head = PyramidHead(CHANNELS, len(CLASSES))
        head.load_state_dict(load_file(weights))
        return head

    return Model(f"pspnet {digest(weights)}", make, np.zeros((7, 9, CHANNELS), np.float32))


class Segmenter:
    """With `shares_backbone`, the features to label are those that the head reads, so no view runs twice."""

    def __init__(self, device: str, *, shares_backbone: bool) -> None:
        self._backbone = None if shares_backbone else load_extractor(BACKBONE, device)
        self._head = load_network(head_model(), device)

    def __call__(self, views: Sequence[Pixels], features: Sequence[Features]) -> list[Bytes]:
        """Return, for each view, the number in `CLASSES` of each feature."""
        patches = self._backbone(views) if self._backbone else features
        grids = [
            patch.descriptors.reshape(*patch_grid(view.shape[1], view.shape[0])[::-1], CHANNELS)
            for view, patch in zip(views, patches, strict=True)
        ]
        return [
            label_at(logits.argmax(-1).astype(np.uint8), found)
            for logits, found in zip(self._head(grids), features, strict=True)
        ]


def label_at(mask: Bytes, features: Features) -> Bytes:
    """Read a mask of any resolution at each feature."""
    size = np.array(mask.shape[::-1])
    columns, rows = np.clip((features.xy * size).astype(int), 0, size - 1).T
    return np.asarray(mask[rows, columns])
