"""ResNet-50 up to conv4, and DELF's attention head."""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.backbones import BACKBONES
from streetloc.features.models.dinov2 import ImageNetInput

CHANNELS = BACKBONES["microsoft/resnet-50"].channels


def load_resnet(weights: Mapping[str, Tensor], stages: int) -> nn.Sequential:
    """Return the first `stages` of ResNet-50's four, under the names that transformers gives them."""
    embedder = _named(embedder=_convolution(3, 64, 7, 2), activation=nn.ReLU(), pooler=nn.MaxPool2d(3, 2, 1))
    encoder, inputs = nn.Sequential(), 64
    for stage, depth in enumerate((3, 4, 6, 3)[:stages]):
        outputs = 256 << stage
        rest = (_Bottleneck(outputs, outputs, 1) for _ in range(depth - 1))
        encoder.append(_named(layers=nn.Sequential(_Bottleneck(inputs, outputs, 2 if stage else 1), *rest)))
        inputs = outputs
    resnet = _named(embedder=embedder, encoder=_named(stages=encoder))
    found = {name.removeprefix("resnet."): tensor for name, tensor in weights.items()}
    resnet.load_state_dict({name: found[name] for name in resnet.state_dict()})
    return resnet


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.shortcut = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, 1, stride)
        self.layer = nn.Sequential(
            _convolution(inputs, outputs // 4, 1).append(nn.ReLU()),
            _convolution(outputs // 4, outputs // 4, 3, stride).append(nn.ReLU()),
            _convolution(outputs // 4, outputs, 1),
        )

    def forward(self, cells: Tensor) -> Tensor:
        return functional.relu(self.layer(cells) + self.shortcut(cells))


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return _named(convolution=convolution, normalization=nn.BatchNorm2d(outputs))


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class AttentionHead(nn.Module):
    """Maps features, (batch, channels, rows, columns), to positive scores, (batch, 1, rows, columns)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(CHANNELS, 512, 1), nn.BatchNorm2d(512), nn.ReLU(), nn.Conv2d(512, 1, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        """Score every cell."""
        return functional.softplus(self.layers(features))


class Conv4(nn.Module):
    """Maps bytes, (batch, height, width, 3), to cells, (batch, rows, columns, 1025).

    The last channel is the head's score or, without a head, the length of the other 1,024.
    """

    def __init__(self, weights: Mapping[str, Tensor], head: Mapping[str, Tensor] | None) -> None:
        super().__init__()
        self.input = ImageNetInput()
        trunk = load_resnet(weights, stages=3)
        self.trunk = nn.Sequential(trunk[0], *trunk.get_submodule("encoder.stages").children())
        self.head = AttentionHead() if head else None
        if self.head and head:
            self.head.load_state_dict(head)

    def forward(self, pixels: Tensor) -> Tensor:
        """Describe and score a batch."""
        cells = self.trunk(self.input(pixels))
        scores = self.head(cells) if self.head else torch.linalg.vector_norm(cells, dim=1, keepdim=True)
        return torch.cat([cells, scores.to(cells.dtype)], 1).permute(0, 2, 3, 1)
