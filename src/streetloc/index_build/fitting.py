"""Fitting an encoder on a sample of a city's views."""

from collections.abc import Sequence

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from streetloc.configs.settings import Recipe
from streetloc.errors import ModelError
from streetloc.features.building_filter import MAX_TRAINING_FEATURES, BuildingFilter, fit_filter, weigh
from streetloc.features.local import Features
from streetloc.features.reduction import fit_reduction
from streetloc.features.segmenter import choose_examples, is_wanted
from streetloc.features.weights import find_trained
from streetloc.index_build.batch import RAW, Item
from streetloc.index_build.codebooks import fit_codebook
from streetloc.index_build.encoder import Encoder
from streetloc.index_build.files import Arrays, from_arrays, to_arrays
from streetloc.preprocessing.views import ViewSpec
from streetloc.workers import ordered_map

_DRAWN_FEATURES = 2 * MAX_TRAINING_FEATURES


def raw_features(item: Item) -> dict[ViewSpec, Features]:
    """Return the features of a picture in the sample."""
    columns = [item.column(name) for name in RAW if name in item.batch.columns]
    return dict(zip(item.batch.specs(item.picture), map(Features, *columns, strict=True), strict=True))


def fit_encoder(sample: Sequence[Item], recipe: Recipe) -> Arrays:
    """Fit the filter, the local reduction and codebooks, and then the retriever."""
    random, settings, fit = np.random.default_rng(0), recipe.filter, {}
    drawn = _draw_features(sample, random)
    descriptors = drawn["descriptors"].astype(np.float32)
    if settings.keep != "all":
        if settings.classifier:
            building_filter = _load_filter(settings.classifier, descriptors.shape[1])
        else:
            rows = choose_examples(drawn["labels"], settings.keep)
            wanted = is_wanted(drawn["labels"][rows], settings.keep)
            building_filter = fit_filter(descriptors[rows], wanted, settings)
        chances = weigh(building_filter(descriptors), settings)
        descriptors = descriptors[random.random(len(chances)) * chances.max(initial=0) <= chances]
        fit = to_arrays(building_filter, "describe.filter.")
    local = fit_reduction(descriptors, recipe.local.dimensions, recipe.local.whitening)
    sizes = {"local_codes": recipe.local.code_bytes, "photo_codes": recipe.local.photo_bytes}
    codebooks = {size: fit_codebook(local(descriptors), size, 8) for size in set(sizes.values())}
    fit |= to_arrays(local, "describe.local.")
    fit |= {f"{name}.centroids": codebooks[size].centroids for name, size in sizes.items()}
    encoder = Encoder(recipe, fit)
    vectors = ordered_map(lambda item: encoder.describe([raw_features(item)]).vectors, sample)
    return {**fit, **encoder.retriever.fit(vectors)}


def _load_filter(name: str, channels: int) -> BuildingFilter:
    try:
        trained: BuildingFilter = from_arrays(BuildingFilter, load_file(find_trained(name)))
        if trained and trained.reduction and trained.svm and len(trained.reduction.mean) == channels:
            return trained
    except KeyError, SafetensorError:
        pass
    raise ModelError(f"{name}: not a classifier that was trained on this recipe's features")


def _draw_features(sample: Sequence[Item], random: np.random.Generator) -> Arrays:
    """Return a bounded, shuffled draw of descriptors and any labels, the same share from each picture."""
    names, draws = sorted({"descriptors", "labels"} & sample[0].batch.columns), []
    for item in sample:
        share = _DRAWN_FEATURES // (len(sample) * len(item.batch.views(item.picture))) + 1
        for view in zip(*map(item.column, names), strict=True):
            rows = random.permutation(len(view[0]))[:share]
            draws.append([column[rows] for column in view])
    order = random.permutation(sum(len(draw[0]) for draw in draws))
    return {name: np.concatenate([draw[n] for draw in draws])[order] for n, name in enumerate(names)}
