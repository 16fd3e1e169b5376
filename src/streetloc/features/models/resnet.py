"""ResNet-50 up to conv4, and DELF's attention head."""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import ResNetConfig, ResNetModel

from streetloc.features.models.dinov2 import ImageNetInput

CHANNELS = 1024


def load_resnet(weights: Mapping[str, Tensor], stages: int) -> nn.Sequential:
    """Return the first `stages` of ResNet-50's four, under their published names."""
    sizes = {"depths": [3, 4, 6, 3][:stages], "hidden_sizes": [256, 512, CHANNELS, 2048][:stages]}
    resnet = ResNetModel(ResNetConfig(**sizes))
    found = {name.removeprefix("resnet."): tensor for name, tensor in weights.items()}
    resnet.load_state_dict({name: found[name] for name in resnet.state_dict()})
    encoder = nn.Sequential(OrderedDict(stages=nn.Sequential(*resnet.encoder.stages)))
    return nn.Sequential(OrderedDict(embedder=resnet.embedder, encoder=encoder))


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
