"""8-bit linear and convolution layers, which OpenVINO runs on a processor's integer instructions.

The ranges of each layer's inputs are measured once, on real photos, and ship with the package, so an export
needs no images and gives the same model on every machine.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Layer = nn.Linear | nn.Conv2d
# How much of a channel's range moves from the activations into the weights (SmoothQuant's alpha).
_MIGRATIONS = (0.3, 0.45, 0.6, 0.75)
# Processors without VNNI add pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LIMIT = 63
_MAX_ERROR = 0.15
_TRIAL_EVERY = 12
_COLOURS = 3


@torch.inference_mode()
def measure_ranges(module: nn.Module, batches: Sequence[Tensor]) -> dict[str, Tensor]:
    """Return each layer's lowest, highest and mean input and its best smoothing, (4, channels).

    A layer that 8 bits cannot follow is left out, and so stays in floating point.
    """
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for _, layer in _layers(module)}
    trials: dict[nn.Module, list[Tensor]] = {layer: [] for layer in seen}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = _rows(layer, inputs[0])
        if len(seen[layer]) % _TRIAL_EVERY == 0:
            trials[layer].append(inputs[0].clone())
        seen[layer].append(torch.stack([*rows.aminmax(dim=0), rows.mean(0)]))

    hooks = [layer.register_forward_pre_hook(note) for layer in seen]
    for batch in batches:
        module(batch)
    for hook in hooks:
        hook.remove()
    fits = {name: _fit(layer, torch.stack(seen[layer]), trials[layer]) for name, layer in _layers(module)}
    return {name: ranges for name, (error, ranges) in fits.items() if error < _MAX_ERROR}


def _fit(layer: Layer, seen: Tensor, trials: list[Tensor]) -> tuple[float, Tensor]:
    """Return the least relative error of the layer's output, and the ranges that give it."""
    low, high, mean = seen[:, 0].amin(0), seen[:, 1].amax(0), seen[:, 2].mean(0)
    reach = torch.maximum(high, -low).clamp(min=1e-3)
    heaviest = layer.weight.transpose(0, 1).flatten(1).abs().amax(1).clamp(min=1e-4)
    exact = torch.cat([_rows(layer, layer(inputs)) for inputs in trials])

    def attempt(migration: float) -> tuple[float, Tensor]:
        ranges = torch.stack([low, high, mean, reach**migration / heaviest ** (1 - migration)])
        rounded = _Quantized(layer, ranges, convolve=False)
        errors = torch.cat([_rows(layer, rounded(inputs)) for inputs in trials]) - exact
        return float((errors.norm(dim=1) / exact.norm(dim=1)).mean()), ranges

    return min(map(attempt, _MIGRATIONS), key=lambda fit: fit[0])


def _rows(layer: nn.Module, values: Tensor) -> Tensor:
    return (values.movedim(1, -1) if isinstance(layer, nn.Conv2d) else values).flatten(0, -2)


def quantize(module: nn.Module, ranges: Mapping[str, Tensor], *, convolve: bool) -> None:
    """Replace each layer that has a measured range. With `convolve`, linear ones become 1x1 convolutions."""
    for name, layer in list(_layers(module)):
        if name in ranges:
            module.set_submodule(name, _Quantized(layer, ranges[name].float(), convolve=convolve))
    for chain in module.modules() if convolve else ():
        match list(chain.children()):
            case [*_, _Quantized() as first, nn.GELU(), _Quantized() as second]:
                first.gives_tokens = second.takes_tokens = False


def _layers(module: nn.Module) -> Iterator[tuple[str, Layer]]:
    for name, layer in module.named_modules():
        if isinstance(layer, Layer) and layer.weight.shape[1] > _COLOURS:
            yield name, layer


class _Quantized(nn.Module):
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
