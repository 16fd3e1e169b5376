"""Labels features with the class of their pixel, by a PSPNet that ships with the package."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streetloc.arrays import Bytes, Ints, Mask, Pixels
from streetloc.configs.settings import Dinov2Settings, FeatureSettings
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
MOVING = ("car", "pedestrian", "cyclist")
TRANSIENT = ("sky", "road", *MOVING)
_STATIC_EXAMPLES = 25_000
_MOVING_ODDS = 10


class Head(NamedTuple):
    """A trained head's file, and the features that it reads."""

    weights: Path
    backbone: Dinov2Settings


SEGMENTERS = {
    "camvid": Head(SHIPPED / "segmenter.safetensors", Dinov2Settings("dinov2", "facebook/dinov2-small", 11)),
    "open": Head(
        SHIPPED / "open-segmenter.safetensors",
        Dinov2Settings("dinov2", "facebook/dinov2-with-registers-small", 11),
    ),
}


def is_wanted(labels: Bytes, keep: str) -> Mask:
    """Say which labels belong to the class that a filter keeps: `building`, or else all that is static."""
    wanted = [name == "building" if keep == "building" else name not in TRANSIENT for name in CLASSES]
    return np.array(wanted)[labels]


def choose_examples(labels: Bytes, keep: str) -> Ints:
    """Return, in order, the rows that a filter should learn from.

    A bus looks much like a facade and covers few patches, so an SVM fitted on a fair draw would keep it.
    """
    if keep == "building":
        return np.arange(len(labels))
    odds = np.array([_MOVING_ODDS if name in MOVING else 1 for name in CLASSES])[labels]
    count = min(len(labels), _STATIC_EXAMPLES)
    return np.sort(np.random.default_rng(0).choice(len(labels), count, replace=False, p=odds / odds.sum()))


def head_model(weights: Path, backbone: Dinov2Settings) -> Model:
    """Describe a trained head."""
    channels = BACKBONES[backbone.model].channels

    def make() -> nn.Module:
        from safetensors.torch import load_file

        from streetloc.features.models.pspnet import PyramidHead

        head = PyramidHead(channels, len(CLASSES))
        head.load_state_dict(load_file(weights))
        return head

    return Model(f"pspnet {digest(weights)}", make, np.zeros((7, 9, channels), np.float32))


class Segmenter:
    """One of `SEGMENTERS`. If the `features` to label are those that its head reads, no view runs twice."""

    def __init__(self, name: str, features: FeatureSettings, device: str) -> None:
        weights, backbone = SEGMENTERS[name]
        self._backbone = None if features == backbone else load_extractor(backbone, device)
        self._head = load_network(head_model(weights, backbone), device)

    def __call__(self, views: Sequence[Pixels], features: Sequence[Features]) -> list[Bytes]:
        """Return, for each view, the number in `CLASSES` of each feature."""
        patches = self._backbone(views) if self._backbone else features
        grids = [
            patch.descriptors.reshape(*patch_grid(view.shape[1], view.shape[0])[::-1], -1)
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
