"""Training the building filter by itself, from the segmenter's labels or from a user's masks."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GroupKFold

from streetloc.arrays import Bytes, Floats, Ints, Mask
from streetloc.configs.recipes import load_recipe
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError
from streetloc.features.building_filter import MAX_TRAINING_FEATURES, fit_filter
from streetloc.features.extraction import load_extractor
from streetloc.features.segmenter import CLASSES, Segmenter, is_wanted, label_at
from streetloc.features.trained_filter import features_facts
from streetloc.features.weights import find_weights
from streetloc.index_build.files import to_arrays
from streetloc.outputs import check_output
from streetloc.preprocessing.views import load_views
from streetloc.progress import Progress, silent
from streetloc.sources.record import Picture
from streetloc.sources.scan import Sources, scan
from streetloc.tensor_files import save_tensors
from streetloc.training.masks import mask_for, read_mask
from streetloc.workers import ordered_map

_KIND = "filter"
_FOLDS = 5


@dataclass(frozen=True)
class LabelledFeatures:
    """Shuffled descriptors, whether each is of the wanted class, and the number of its image."""

    descriptors: Floats
    wanted: Mask
    images: Ints


@dataclass(frozen=True)
class ClassifierScores:
    """Five-fold shares for the wanted class, at decision value 0, with each image in one fold only."""

    features: int
    gamma: float
    precision: float
    recall: float
    training_seconds: float


def train_classifier(
    sources: Sources,
    out: Path | str,
    *,
    masks: Path | str | None = None,
    recipe: str | Path = "paper",
    max_images: int = 300,
    device: str = "auto",
    progress: Progress = silent,
) -> ClassifierScores:
    """Fit the SVM for a recipe's features, and write it to `out` for a recipe's `filter.classifier`."""
    check_output(out, _KIND)
    settings = load_recipe(recipe)
    found = label_features(sources, settings, Path(masks) if masks else None, max_images, device, progress)
    if len(np.unique(found.images)) < _FOLDS or found.wanted.all() or not found.wanted.any():
        raise InputError(f"training needs {_FOLDS} or more images, with both wanted and unwanted pixels")
    started = time.perf_counter()
    trained = fit_filter(found.descriptors, found.wanted, settings.filter)
    seconds, gamma = time.perf_counter() - started, float(trained.svm.gamma[0])
    save_tensors(
        out,
        _KIND,
        to_arrays(trained),
        **features_facts(settings, find_weights(settings.features).backbone_sha256),
    )
    guesses = np.zeros_like(found.wanted)
    for fit, test in progress(
        GroupKFold(_FOLDS).split(found.wanted, groups=found.images), "Validating", _FOLDS
    ):
        guesses[test] = (
            fit_filter(found.descriptors[fit], found.wanted[fit], settings.filter, gamma)(
                found.descriptors[test]
            )
            > 0
        )
    precision, recall = (
        float(score(found.wanted, guesses, zero_division=0)) for score in (precision_score, recall_score)
    )
    return ClassifierScores(len(guesses), gamma, precision, recall, seconds)


def label_features(
    sources: Sources, recipe: Recipe, masks: Path | None, max_images: int, device: str, progress: Progress
) -> LabelledFeatures:
    """Draw labelled features from images spread over `sources`. The images need no positions."""
    if recipe.filter.keep == "all":
        raise InputError(f"the recipe {recipe.name} has no filter to train")
    pictures = [item.picture for item in scan(sources) if item.picture]
    pictures = pictures[:: len(pictures) // max_images + 1]
    if not pictures:
        raise InputError("the sources hold no images")
    extract = load_extractor(recipe.features, device)
    segment = None if masks else Segmenter(recipe.filter.segmenter, recipe.features, device)

    def label(picture: Picture) -> tuple[Floats, Bytes]:
        views = list(load_views(replace(picture, sphere=None) if masks else picture, recipe.views).values())
        features = extract(views)
        labels = np.concatenate(
            segment(views, features)
            if segment
            else [label_at(read_mask(mask_for(picture.path, Path(str(masks)))), features[0])]
        )
        known = np.random.default_rng(0).permutation(np.flatnonzero(labels < len(CLASSES)))
        drawn = known[: MAX_TRAINING_FEATURES // len(pictures) + 1]
        return np.concatenate([found.descriptors for found in features])[drawn], labels[drawn]

    descriptors, labels = zip(
        *progress(ordered_map(label, pictures), "Labelling", len(pictures)), strict=True
    )
    images = np.repeat(np.arange(len(labels)), [len(part) for part in labels])
    order = np.random.default_rng(0).permutation(len(images))
    return LabelledFeatures(
        np.concatenate(descriptors)[order],
        is_wanted(np.concatenate(labels)[order], recipe.filter.keep),
        images[order],
    )
