"""PSPNet's pyramid pooling head, on the features of a frozen backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_BINS = (1, 2, 3, 6)
_WIDTH = 96


class PyramidHead(nn.Module):
    """Maps features, (batch, rows, columns, channels), to class logits, (batch, rows, columns, classes)."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.reduce = _convolution(channels, _WIDTH, 1)
        self.levels = nn.ModuleList(_convolution(_WIDTH, _WIDTH // len(_BINS), 1) for _ in _BINS)
        self.classify = nn.Sequential(
            _convolution(2 * _WIDTH, 64, 3), nn.Dropout2d(0.1), nn.Conv2d(64, classes, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        """Classify every cell."""
        cells = self.reduce(features.permute(0, 3, 1, 2))
        context = [
            functional.interpolate(
                level(functional.adaptive_avg_pool2d(cells, bins)), cells.shape[2:], mode="bilinear"
            )
            for level, bins in zip(self.levels, _BINS, strict=True)
        ]
        logits: Tensor = self.classify(torch.cat([cells, *context], 1))
        return logits.permute(0, 2, 3, 1)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.ReLU())
