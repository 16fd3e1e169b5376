"""Boxes around people and vehicles, by DETR."""

import re

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
from transformers.utils.logging import disable_progress_bar

from streetloc.arrays import Floats, Ints, Pixels
from streetloc.features.backbones import find_backbone
from streetloc.features.runtime import has_bf16

_MODEL, _REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
_COCO_CLASSES = 91
_SIZE = (448, 320)
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_MIN_SCORE = 0.7
# The published file names its ResNet as timm does. Under these names, the ResNet in Transformers reads it.
_RESNET = "model.backbone.conv_encoder.model."
_RENAMES = {
    "^conv1": "embedder.embedder.convolution",
    "^bn1": "embedder.embedder.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    **{f"^layer{n + 1}": f"encoder.stages.{n}.layers" for n in range(4)},
    **{f"conv{n + 1}": f"layer.{n}.convolution" for n in range(3)},
    **{f"bn{n + 1}": f"layer.{n}.normalization" for n in range(3)},
}


class Detector:
    """DETR on the CPU. Its weights are downloaded once."""

    def __init__(self) -> None:
        disable_progress_bar()  # type: ignore[no-untyped-call]
        tensors = load_file(find_backbone(_MODEL, revision=_REVISION))
        resnet = ResNetConfig.from_dict({"out_features": [f"stage{n + 1}" for n in range(4)]})
        self._model = DetrForObjectDetection.from_pretrained(
            None,
            config=DetrConfig(backbone_config=resnet, id2label={n: str(n) for n in range(_COCO_CLASSES)}),
            state_dict={_renamed(name): tensor for name, tensor in tensors.items() if tensor.ndim},
        )

    @torch.inference_mode()
    def __call__(self, view: Pixels) -> tuple[Ints, Floats]:
        """Return each object's COCO class, and its centre and size as fractions of the view, (objects, 4)."""
        pixels = (torch.from_numpy(cv2.resize(view, _SIZE)) / 255 - _MEAN) / _DEVIATION
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
            found = self._model(pixels.permute(2, 0, 1)[None])
        scores, classes = found.logits[0].float().softmax(-1)[:, :_COCO_CLASSES].max(-1)
        sure = scores > _MIN_SCORE
        return np.asarray(classes[sure]), np.asarray(found.pred_boxes[0, sure].float())


def _renamed(name: str) -> str:
    if not name.startswith(_RESNET):
        return name
    name = name.removeprefix(_RESNET)
    for old, new in _RENAMES.items():
        name = re.sub(old, new, name)
    return _RESNET + name
