"""Measuring the activation ranges that let a backbone run in int8."""

from dataclasses import replace
from pathlib import Path

import torch

from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.models.int8 import measure_ranges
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
