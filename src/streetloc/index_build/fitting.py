"""Fitting an encoder on a sample of a city's views."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from streetloc.arrays import Floats
from streetloc.configs.settings import Recipe
from streetloc.errors import ModelError
from streetloc.features.building_filter import MAX_TRAINING_FEATURES, BuildingFilter, fit_filter, weigh
from streetloc.features.local import Features
from streetloc.features.pooling import fit_damping
from streetloc.features.reduction import fit_reduction
from streetloc.features.segmenter import is_wanted
from streetloc.features.weights import find_trained
from streetloc.index_build.codebooks import fit_codebook
from streetloc.index_build.encoder import Describer, Encoder, describe_references, from_arrays, pool_windows
from streetloc.index_build.shards import Entry
from streetloc.preprocessing.views import Frame
from streetloc.workers import ordered_map

_DRAWN_FEATURES = 2 * MAX_TRAINING_FEATURES
_WHOLE_VIEW = ("vector", "walls")
_POOLED_BITS = 4
_POOLED_PARTS = 1024


def from_raw(entry: Entry) -> dict[Frame, Features]:
    """Return the features of a picture in the sample."""
    return {
        frame: Features(view["descriptors"], view["xy"], view["strength"], view.get("vector"), view["walls"])
        for frame, view in entry.views.items()
    }


def fit_encoder(sample: Sequence[Callable[[], Entry]], recipe: Recipe) -> Encoder:
    """Fit on the pictures that `sample` loads, one at a time."""
    random = np.random.default_rng(0)
    drawn = draw_features(sample, random)
    descriptors = drawn["descriptors"].astype(np.float32)
    building_filter = None
    if recipe.filter.keep != "all":
        if recipe.filter.classifier:
            building_filter = _load_filter(recipe.filter.classifier, descriptors.shape[1])
        else:
            building_filter = fit_filter(
                descriptors, is_wanted(drawn["labels"], recipe.filter.keep), recipe.filter
            )
        chances = weigh(building_filter(descriptors), recipe.filter)
        descriptors = descriptors[random.random(len(chances)) * chances.max(initial=0) <= chances]
    local = fit_reduction(descriptors, recipe.local.dimensions, recipe.local.whitening)
    describe = Describer(building_filter, local)
    sizes = recipe.local.code_bytes, recipe.local.photo_bytes
    codebooks = {size: fit_codebook(local(descriptors), size, 8) for size in set(sizes)}
    local_codes, photo_codes = (codebooks[size] for size in sizes)
    if recipe.search.kind != "pooled":
        return Encoder(describe, local_codes, photo_codes, None, None)

    def pooled(load: Callable[[], Entry]) -> Floats:
        views = from_raw(load())
        return pool_windows(list(views), describe_references(describe, views, recipe), recipe)

    vectors = np.concatenate(list(ordered_map(pooled, sample)))
    damping = fit_damping(vectors, recipe.search.damped)
    # A short vector can afford more bits for each number.
    parts = vectors.shape[1] // next(
        width for width in (4, 2, 1) if width == 1 or vectors.shape[1] >= width * _POOLED_PARTS
    )
    pooled_codes = fit_codebook(damping(vectors), parts, _POOLED_BITS)
    return Encoder(describe, local_codes, photo_codes, damping, pooled_codes)


def _load_filter(name: str, channels: int) -> BuildingFilter:
    try:
        trained: BuildingFilter = from_arrays(BuildingFilter, load_file(find_trained(name)))
        if trained.reduction and trained.svm and len(trained.reduction.mean) == channels:
            return trained
    except (KeyError, SafetensorError):
        pass
    raise ModelError(f"{name}: not a classifier that was trained on this recipe's features")


def draw_features(
    sample: Sequence[Callable[[], Entry]], random: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """Return the columns of a bounded, shuffled draw of features, the same share from each picture."""
    draws = []
    for load in sample:
        views = load().views.values()
        for view in views:
            rows = random.permutation(len(view["xy"]))[: _DRAWN_FEATURES // (len(sample) * len(views)) + 1]
            draws.append({name: column[rows] for name, column in view.items() if name not in _WHOLE_VIEW})
    order = random.permutation(sum(len(draw["xy"]) for draw in draws))
    return {name: np.concatenate([draw[name] for draw in draws])[order] for name in draws[0]}
