"""Measuring the activation ranges that let a backbone run in int8."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.models.int8 import Layer, Quantized, quantizable_layers
from streetloc.features.patches import dinov2_model, whole_patches
from streetloc.features.pyramid import resnet_model
from streetloc.features.weights import find_weights
from streetloc.outputs import check_output
from streetloc.preprocessing.views import load_views
from streetloc.sources.record import Record
from streetloc.sources.scan import scan
from streetloc.tensor_files import save_tensors

_KIND = "ranges"
_IMAGES = 48
# How much of a channel's range moves from the activations into the weights (SmoothQuant's alpha).
_MIGRATIONS = (0.3, 0.45, 0.6, 0.75)
_MAX_ERROR = 0.15
_TRIAL_EVERY = 12


def train_ranges(source: Path | str, folder: Path | str, *, recipe: str | Path = "default") -> Path:
    """Measure on views drawn evenly from `source`, and write a file named for the backbone into `folder`."""
    settings = load_recipe(recipe)
    records = [found for found in scan(source) if isinstance(found, Record)]
    features = settings.features
    if features.kind == "orb" or not records:
        raise InputError("measuring ranges needs a recipe with a network, and images with positions")
    views = []
    for number, record in enumerate(records[:: max(len(records) // _IMAGES, 1)]):
        cut = list(load_views(record.picture, settings.views).values())
        views.append(torch.tensor(whole_patches(cut[number % len(cut)]))[None])
    if features.kind == "resnet":  # The ranges serve any head, so the head stays as it is.
        weights = find_weights(replace(features, head=""))
        model = resnet_model(features, weights)
    else:
        weights = find_weights(features)
        model = dinov2_model(features, weights)
    check_output(path := Path(folder, weights.ranges.name), _KIND)
    ranges = measure_ranges(model.make().eval(), views)
    save_tensors(path, _KIND, {name: tensor.half() for name, tensor in ranges.items()})
    return path


@torch.inference_mode()
def measure_ranges(module: nn.Module, batches: Sequence[Tensor]) -> dict[str, Tensor]:
    """Return each layer's lowest, highest and mean input and its best smoothing, (4, channels).

    A layer that 8 bits cannot follow is left out, and so stays in floating point.
    """
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for _, layer in quantizable_layers(module)}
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
    fits = {
        name: _fit(layer, torch.stack(seen[layer]), trials[layer])
        for name, layer in quantizable_layers(module)
    }
    return {name: ranges for name, (error, ranges) in fits.items() if error < _MAX_ERROR}


def _fit(layer: Layer, seen: Tensor, trials: list[Tensor]) -> tuple[float, Tensor]:
    """Return the least relative error of the layer's output, and the ranges that give it."""
    low, high, mean = seen[:, 0].amin(0), seen[:, 1].amax(0), seen[:, 2].mean(0)
    reach = torch.maximum(high, -low).clamp(min=1e-3)
    heaviest = layer.weight.transpose(0, 1).flatten(1).abs().amax(1).clamp(min=1e-4)
    exact = torch.cat([_rows(layer, layer(inputs)) for inputs in trials])

    def attempt(migration: float) -> tuple[float, Tensor]:
        ranges = torch.stack([low, high, mean, reach**migration / heaviest ** (1 - migration)])
        rounded = Quantized(layer, ranges, convolve=False)
        errors = torch.cat([_rows(layer, rounded(inputs)) for inputs in trials]) - exact
        return float((errors.norm(dim=1) / exact.norm(dim=1)).mean()), ranges

    return min(map(attempt, _MIGRATIONS), key=lambda fit: fit[0])


def _rows(layer: nn.Module, values: Tensor) -> Tensor:
    return (values.movedim(1, -1) if isinstance(layer, nn.Conv2d) else values).flatten(0, -2)
