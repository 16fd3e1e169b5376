"""8-bit linear and convolution layers, which OpenVINO runs on a processor's integer instructions.

The ranges of each layer's inputs are measured once, on real photos, and ship with the package, so an export
needs no images and gives the same model on every machine.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Layer = nn.Linear | nn.Conv2d
# Processors without VNNI add pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LIMIT = 63
_COLOURS = 3


@torch.library.register_fake("aten::fake_quantize_per_tensor_affine_cachemask")  # type: ignore[untyped-decorator]
def _rounded_shapes(values: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    """Tell `torch.export` the shapes that this operator gives, which PyTorch leaves out."""
    return torch.empty_like(values), torch.empty_like(values, dtype=torch.bool)


def quantize(module: nn.Module, ranges: Mapping[str, Tensor], *, convolve: bool) -> None:
    """Replace each layer that has a measured range. With `convolve`, linear ones become 1x1 convolutions."""
    for name, layer in list(quantizable_layers(module)):
        if name in ranges:
            module.set_submodule(name, Quantized(layer, ranges[name].float(), convolve=convolve))
    for chain in module.modules() if convolve else ():
        match list(chain.children()):
            case [*_, Quantized() as first, nn.GELU(), Quantized() as second]:
                first.gives_tokens = second.takes_tokens = False


def quantizable_layers(module: nn.Module) -> Iterator[tuple[str, Layer]]:
    """Yield the named linear and convolution layers, but for any that reads the pixels."""
    for name, layer in module.named_modules():
        if isinstance(layer, Layer) and layer.weight.shape[1] > _COLOURS:
            yield name, layer


class Quantized(nn.Module):
    """A linear layer that runs as a convolution sees its tokens as an image, (batch, channels, 1, tokens)."""

    def __init__(self, layer: Layer, ranges: Tensor, *, convolve: bool) -> None:
        super().__init__()
        linear = isinstance(layer, nn.Linear)
        weight = layer.weight.detach()[..., None, None] if linear else layer.weight.detach()
        low, high, mean, smoothing = ranges
        lowest, highest = min(float((low / smoothing).min()), 0), float((high / smoothing).max())
        self.step = (highest - lowest) / 255
        self.zero = round(-lowest / self.step)
        self.gain = 1 / smoothing
        self.weight = weight * smoothing[:, None, None]
        self.weight_step = self.weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / _WEIGHT_LIMIT
        self.weight_zero = torch.zeros(len(weight), dtype=torch.int32)
        # Rounding the weights shifts the mean output, which the bias can take back.
        shift = (self.weight - self._rounded_weight()).sum((2, 3)) @ (mean / smoothing)
        self.bias = shift if layer.bias is None else shift + layer.bias.detach()
        self.strides: tuple[Any, Any] = (
            (layer.stride, layer.padding) if isinstance(layer, nn.Conv2d) else ((1, 1), (0, 0))
        )
        self.takes_tokens = self.gives_tokens = linear
        if linear and not convolve:
            self.weight = self.weight.flatten(1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Round the inputs and weights to 8 bits, and apply the layer."""
        inputs = inputs * (self.gain if self.takes_tokens else self.gain[:, None, None])
        inputs = torch.fake_quantize_per_tensor_affine(inputs, self.step, self.zero, 0, 255)
        weight = self._rounded_weight()
        if weight.ndim == 2:
            return functional.linear(inputs, weight, self.bias)
        image = inputs[:, None].permute(0, 3, 1, 2) if self.takes_tokens else inputs
        image = functional.conv2d(image, weight, self.bias, *self.strides)
        return image.permute(0, 2, 3, 1).flatten(1, 2) if self.gives_tokens else image

    def _rounded_weight(self) -> Tensor:
        return torch.fake_quantize_per_channel_affine(
            self.weight, self.weight_step, self.weight_zero, 0, -127, 127
        )
