"""A user's own global model, whose vector replaces the pooled one in the shortlist."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.errors import ModelError
from streetloc.features.export import export_program
from streetloc.features.local import IMAGENET_DEVIATION, IMAGENET_MEAN, Extractor, Features
from streetloc.features.reduction import unit
from streetloc.features.runtime import CpuNetwork

_FREE_SIZE_PX = 322
_MAX_DIMENSIONS = 16_384


class WithGlobalVector:
    """Adds a vector to each view's features, from an ONNX or `torch.export` file that runs on the CPU.

    The model takes (1, 3, height, width) RGB floats, standardized as for ImageNet, and returns one vector.
    """

    def __init__(self, extractor: Extractor, path: Path, device: str) -> None:
        import openvino

        self._extractor, self._path, self.batch = extractor, path, extractor.batch
        try:
            model = openvino.Core().read_model(
                export_program(path) if path.suffix.lower() == ".pt2" else path
            )
            sides = list(model.input().get_partial_shape())[2:]
            height, width = (side.get_length() if side.is_static else _FREE_SIZE_PX for side in sides)
            model.reshape([1, 3, height, width])
            self._network = CpuNetwork(model, np.zeros((3, height, width), np.float32), device)
        except ModelError:
            raise
        except Exception as error:  # Each reader raises its own kinds.
            raise ModelError(
                f"{path}: not an ONNX or .pt2 model that takes one (1, 3, height, width) input"
            ) from error
        self._size = width, height

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features, with its vector."""
        return [
            replace(found, vector=self._describe(view))
            for view, found in zip(views, self._extractor(views), strict=True)
        ]

    def _describe(self, view: Pixels) -> Floats:
        standard = (cv2.resize(view, self._size) / 255 - np.array(IMAGENET_MEAN)) / IMAGENET_DEVIATION
        [output] = self._network([standard.transpose(2, 0, 1).astype(np.float32)])
        vector = np.ravel(output[0] if isinstance(output, tuple) else output)
        if len(vector) > _MAX_DIMENSIONS or not np.isfinite(vector).all():
            raise ModelError(f"{self._path}: its output must be at most {_MAX_DIMENSIONS:,} finite numbers")
        return unit(vector.astype(np.float32))
