"""Backbones run to their last layer, which describes a kind of scene better than it does a place.

Each maps bytes, (batch, height, width, 3), to summaries, (batch, count, channels), and a grid of features.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.models.dinov2 import Block, Dinov2, ImageNetInput, count_blocks, layer_norm, renamed
from streetloc.features.models.resnet import load_resnet


class WholeDinov2(Dinov2):
    """Its summaries are the last class token, then the class token and mean patch at each quarter of its depth."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        last = count_blocks(weights) - 1
        super().__init__(weights, last)
        self.blocks.append(Block(renamed(weights), last))
        self.norm = layer_norm(renamed(weights), "layernorm")

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Describe a batch."""
        tokens, earlier, quarter = self.embed(pixels), [], len(self.blocks) // 4
        for done, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if done in (quarter, 2 * quarter, 3 * quarter):
                normal = functional.layer_norm(tokens, self.norm.normalized_shape)
                earlier += [normal[:, 0], normal[:, self.first_patch :].mean(1)]
        tokens = self.norm(tokens)
        return torch.stack([tokens[:, 0], *earlier], 1), self.to_grid(tokens[:, self.first_patch :], pixels)


class WholeResnet(nn.Module):
    """Its one summary is the mean of the cells."""

    channels = 2048

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.input, self.resnet = ImageNetInput(), load_resnet(weights, stages=4)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Describe a batch."""
        grid = self.resnet(self.input(pixels)).permute(0, 2, 3, 1)
        return grid.mean((1, 2))[:, None], grid
