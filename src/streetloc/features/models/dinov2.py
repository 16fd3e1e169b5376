"""DINOv2, cut short at the value vectors of one block.

It is laid out for inference from the published weights: fused projections, folded layer scales, and none of
the work after the block that is read. The tests hold it to the model in transformers.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.local import IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH_PX

_HEAD_WIDTH = 64
_EPSILON = 1e-6
_PROJECTIONS = ("query", "key", "value")
_MEGALOC_NAMES = {
    "backbone.cls_token": "embeddings.cls_token",
    "backbone.pos_embed": "embeddings.position_embeddings",
    "backbone.patch_embed.proj": "embeddings.patch_embeddings.projection",
    "backbone.blocks": "encoder.layer",
    "backbone.norm": "layernorm",
    "attn.qkv": "attention.attention.qkv",
    "attn.proj": "attention.output.dense",
    ".ls": ".layer_scale",
    ".gamma": ".lambda1",
}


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
        self.input, self.offset_positions = ImageNetInput(), "backbone.pos_embed" in weights
        weights = renamed(weights)
        positions = weights["embeddings.position_embeddings"]
        self.side = side = math.isqrt(positions.shape[1] - 1)
        self.positions = nn.Parameter(positions[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2).clone())
        registers = weights.get("embeddings.register_tokens", positions[:, :0])
        self.prefix = nn.Parameter(
            torch.cat([weights["embeddings.cls_token"] + positions[:, :1], registers], 1)
        )
        self.first_patch = self.prefix.shape[1]
        self.patch_weight = nn.Parameter(weights["embeddings.patch_embeddings.projection.weight"])
        self.patch_bias = nn.Parameter(weights["embeddings.patch_embeddings.projection.bias"])
        self.blocks = nn.Sequential(*(Block(weights, i) for i in range(block)))
        last = f"encoder.layer.{block}"
        self.values = nn.Sequential(
            layer_norm(weights, f"{last}.norm1"), linear(weights, f"{last}.attention.attention.value")
        )

    def embed(self, pixels: Tensor) -> Tensor:
        """Return the class token, any registers and the patches, (batch, tokens, channels)."""
        patches = functional.conv2d(self.input(pixels), self.patch_weight, self.patch_bias, PATCH_PX)
        if self.offset_positions:
            down, across = (
                _offset_resampling(self.side, size).to(patches.device) for size in patches.shape[2:]
            )
            positions = down @ functional.pad(self.positions, (2, 2, 2, 2), "replicate") @ across.t()
        else:  # The models with registers were trained with antialiased positions.
            size, antialias = patches.shape[2:], self.first_patch > 1
            positions = functional.interpolate(self.positions, size, mode="bicubic", antialias=antialias)
        return torch.cat(
            [self.prefix.expand(pixels.shape[0], -1, -1), (patches + positions).flatten(2).transpose(1, 2)], 1
        )

    def to_grid(self, patches: Tensor, pixels: Tensor) -> Tensor:
        """Lay patch tokens out as (batch, rows, columns, channels)."""
        return patches.reshape(pixels.shape[0], pixels.shape[1] // PATCH_PX, pixels.shape[2] // PATCH_PX, -1)

    def forward(self, pixels: Tensor) -> Any:
        """Describe a batch."""
        return self.to_grid(self.values(self.blocks(self.embed(pixels))[:, self.first_patch :]), pixels)


def _offset_resampling(side: int, count: int) -> Tensor:
    """Return the bicubic weights, (count, side + 4), that scale a padded axis by (count + 0.1) / side.

    MegaLoc resamples its positions so. In integers the tenth survives bf16, which a scale factor does not.
    """
    targets, sources = 2 * torch.arange(count)[:, None] + 1, 2 * torch.arange(-2, side + 2) + 1
    gap = (10 * side * targets - (10 * count + 1) * sources).abs() / (20 * count + 2)
    return torch.where(gap < 1, (1.25 * gap - 2.25) * gap**2 + 1, 0.75 * (1 - gap) * (2 - gap).relu() ** 2)


def renamed(weights: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Give a backbone in MegaLoc's file the names that it has in transformers. Others stay as they are."""
    found: dict[str, Tensor] = {}
    for name, tensor in weights.items():
        new = reduce(lambda text, pair: text.replace(*pair), _MEGALOC_NAMES.items(), name)
        parts = zip(_PROJECTIONS, tensor.chunk(3), strict=True) if "qkv" in new else [("", tensor)]
        found |= {new.replace("qkv", part): piece for part, piece in parts}
    return found


def count_blocks(weights: Mapping[str, Tensor]) -> int:
    """Return a backbone's depth."""
    return sum(name.endswith(".norm1.weight") for name in weights)


class Block(nn.Module):
    """One transformer block."""

    def __init__(self, weights: Mapping[str, Tensor], number: int) -> None:
        super().__init__()
        name = f"encoder.layer.{number}"
        parts = (f"{name}.attention.attention.{part}" for part in _PROJECTIONS)
        self.qkv = nn.Sequential(layer_norm(weights, f"{name}.norm1"), linear(weights, *parts))
        self.merge = linear(
            weights, f"{name}.attention.output.dense", scale=weights[f"{name}.layer_scale1.lambda1"]
        )
        self.mlp = nn.Sequential(
            layer_norm(weights, f"{name}.norm2"),
            linear(weights, f"{name}.mlp.fc1"),
            nn.GELU(),
            linear(weights, f"{name}.mlp.fc2", scale=weights[f"{name}.layer_scale2.lambda1"]),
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


def linear(weights: Mapping[str, Tensor], *names: str, scale: Tensor | None = None) -> nn.Linear:
    """Return published linear layers or 1x1 convolutions as one layer, with its outputs scaled."""
    weight, bias = (torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
    if scale is not None:
        weight, bias = weight * scale[:, None], bias * scale
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.flatten(1)), nn.Parameter(bias)
    return layer


def layer_norm(weights: Mapping[str, Tensor], name: str) -> nn.LayerNorm:
    """Return a published normalization layer."""
    layer = nn.LayerNorm(len(weights[f"{name}.weight"]), _EPSILON)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer
