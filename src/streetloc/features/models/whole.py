"""Backbones run to their last layer, which describes a scene better than it does a place."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.local import PATCH_PX
from streetloc.features.models.dinov2 import Block, Dinov2, ImageNetInput, layer_norm


class WholeDinov2(Dinov2):
    """Maps bytes, (batch, height, width, 3), to (batch, 7 + rows, columns, channels).

    Each of the first seven rows repeats one vector: the class token, and then the class token and the mean
    patch after a quarter, half and three quarters of the blocks.
    """

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        last = sum(name.endswith(".norm1.weight") for name in weights) - 1
        super().__init__(weights, last)
        self.blocks.append(Block(weights, f"encoder.layer.{last}"))
        del self.values
        self.norm = layer_norm(weights, "layernorm")

    def forward(self, pixels: Tensor) -> Tensor:
        """Describe a batch."""
        tokens, earlier, quarter = self.embed(pixels), [], len(self.blocks) // 4
        for done, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if done in (quarter, 2 * quarter, 3 * quarter):
                normal = functional.layer_norm(tokens, self.norm.normalized_shape)
                earlier += [normal[:, 0], normal[:, 1:].mean(1)]
        tokens = self.norm(tokens)
        summaries = torch.stack([tokens[:, 0], *earlier], 1)
        batch, rows, columns = pixels.shape[0], pixels.shape[1] // PATCH_PX, pixels.shape[2] // PATCH_PX
        grid = tokens[:, 1:].reshape(batch, rows, columns, -1)
        return torch.cat([summaries[:, :, None].expand(-1, -1, columns, -1), grid], 1)


class WholeResnet(nn.Module):
    """ResNet-50, with an output like `WholeDinov2`'s. Its one leading row repeats the mean of the cells."""

    channels = 2048

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        from streetloc.features.models.resnet import load_resnet

        super().__init__()
        self.input, self.resnet = ImageNetInput(), load_resnet(weights, stages=4)

    def forward(self, pixels: Tensor) -> Tensor:
        """Describe a batch."""
        grid = self.resnet(self.input(pixels)).permute(0, 2, 3, 1)
        return torch.cat([grid.mean((1, 2), keepdim=True).expand(-1, -1, grid.shape[2], -1), grid], 1)
