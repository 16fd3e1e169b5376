"""8-bit linear layers, which OpenVINO runs on a processor's integer dot-product instructions.

The ranges of each layer's inputs are measured once, on real photos, and ship with the package, so an export
needs no images and gives the same model on every machine.
"""

from collections.abc import Iterable, Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

# How much of a channel's range moves from the activations into the weights (SmoothQuant's alpha).
_MIGRATION = 0.7
# Processors without VNNI add pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LIMIT = 63


def measure_ranges(module: nn.Module, batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """Return the lowest and highest input of each linear layer by channel, (2, channels)."""
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for _, layer in _linear_layers(module)}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen[layer].append(torch.stack(inputs[0].flatten(0, -2).aminmax(dim=0)))

    hooks = [layer.register_forward_pre_hook(note) for layer in seen]
    with torch.inference_mode():
        for batch in batches:
            module(batch)
    for hook in hooks:
        hook.remove()
    extremes = {name: torch.stack(seen[layer]) for name, layer in _linear_layers(module)}
    return {name: torch.stack([e[:, 0].amin(0), e[:, 1].amax(0)]) for name, e in extremes.items()}


def quantize(module: nn.Module, ranges: Mapping[str, Tensor]) -> None:
    """Replace each linear layer that has a measured range."""
    for name, layer in list(_linear_layers(module)):
        if name in ranges:
            module.set_submodule(name, _QuantizedLinear(layer, *ranges[name].float()))


def _linear_layers(module: nn.Module) -> Iterator[tuple[str, nn.Linear]]:
    return ((name, layer) for name, layer in module.named_modules() if isinstance(layer, nn.Linear))


class _QuantizedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, low: Tensor, high: Tensor) -> None:
        super().__init__()
        weight = layer.weight.detach()
        reach = torch.maximum(high, -low).clamp(min=1e-5)
        smoothing = reach**_MIGRATION / weight.abs().amax(0).clamp(min=1e-8) ** (1 - _MIGRATION)
        lowest, highest = min(float((low / smoothing).min()), 0), float((high / smoothing).max())
        self.step = (highest - lowest) / 255
        self.zero = round(-lowest / self.step)
        self.gain = 1 / smoothing
        self.weight = weight * smoothing
        self.weight_step = self.weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_LIMIT
        self.weight_zero = torch.zeros(len(weight), dtype=torch.int32)
        self.bias = layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = torch.fake_quantize_per_tensor_affine(inputs * self.gain, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(
            self.weight, self.weight_step, self.weight_zero, 0, -127, 127
        )
        return functional.linear(inputs, weight, self.bias)
