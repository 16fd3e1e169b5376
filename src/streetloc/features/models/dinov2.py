"""DINOv2, cut short at the value vectors of one block.

It is laid out for inference from the published weights: fused projections, folded layer scales, and none of
the work after the block that is read. The tests hold it to the model in transformers.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.local import IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH_PX

_HEAD_WIDTH = 64
_EPSILON = 1e-6


class ImageNetInput(nn.Module):
    """Turns bytes, (batch, height, width, 3), into standardized floats, (batch, 3, height, width)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN)[:, None, None], False)
        self.register_buffer("deviation", 255 * torch.tensor(IMAGENET_DEVIATION)[:, None, None], False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Standardize a batch."""
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.deviation


class Dinov2(nn.Module):
    """Maps images, (batch, height, width, 3) bytes, to value vectors, (batch, rows, columns, channels)."""

    def __init__(self, weights: Mapping[str, Tensor], block: int) -> None:
        super().__init__()
        self.input = ImageNetInput()
        positions = weights["embeddings.position_embeddings"]
        side = math.isqrt(positions.shape[1] - 1)
        self.positions = nn.Parameter(positions[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2).clone())
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        self.patch_weight = nn.Parameter(weights["embeddings.patch_embeddings.projection.weight"])
        self.patch_bias = nn.Parameter(weights["embeddings.patch_embeddings.projection.bias"])
        self.blocks = nn.Sequential(*(Block(weights, f"encoder.layer.{i}") for i in range(block)))
        last = f"encoder.layer.{block}"
        self.values = nn.Sequential(
            layer_norm(weights, f"{last}.norm1"), _linear(weights, f"{last}.attention.attention.value")
        )

    def embed(self, pixels: Tensor) -> Tensor:
        """Return the first block's input, (batch, 1 + patches, channels)."""
        patches = functional.conv2d(self.input(pixels), self.patch_weight, self.patch_bias, PATCH_PX)
        patches = patches + functional.interpolate(self.positions, size=patches.shape[2:], mode="bicubic")
        return torch.cat(
            [self.class_token.expand(pixels.shape[0], -1, -1), patches.flatten(2).transpose(1, 2)], 1
        )

    def forward(self, pixels: Tensor) -> Tensor:
        """Describe a batch."""
        values: Tensor = self.values(self.blocks(self.embed(pixels))[:, 1:])
        return values.reshape(pixels.shape[0], pixels.shape[1] // PATCH_PX, pixels.shape[2] // PATCH_PX, -1)


class Block(nn.Module):
    """One transformer block."""

    def __init__(self, weights: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        parts = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
        self.qkv = nn.Sequential(layer_norm(weights, f"{name}.norm1"), _linear(weights, *parts))
        self.merge = _linear(
            weights, f"{name}.attention.output.dense", scale=weights[f"{name}.layer_scale1.lambda1"]
        )
        self.mlp = nn.Sequential(
            layer_norm(weights, f"{name}.norm2"),
            _linear(weights, f"{name}.mlp.fc1"),
            nn.GELU(),
            _linear(weights, f"{name}.mlp.fc2", scale=weights[f"{name}.layer_scale2.lambda1"]),
        )
        self.heads = self.merge.in_features // _HEAD_WIDTH

    def forward(self, tokens: Tensor) -> Tensor:
        """Transform (batch, tokens, channels)."""
        query, key, value = (
            part.unflatten(-1, (self.heads, _HEAD_WIDTH)).transpose(1, 2)
            for part in self.qkv(tokens).chunk(3, -1)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)  # type: ignore[no-any-return]


def _linear(weights: Mapping[str, Tensor], *names: str, scale: Tensor | None = None) -> nn.Linear:
    weight, bias = (torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
    if scale is not None:
        weight, bias = weight * scale[:, None], bias * scale
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer


def layer_norm(weights: Mapping[str, Tensor], name: str) -> nn.LayerNorm:
    """Return a published normalization layer."""
    layer = nn.LayerNorm(len(weights[f"{name}.weight"]), _EPSILON)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer
