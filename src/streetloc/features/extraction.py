"""Choosing the extractor that a recipe names."""

from pathlib import Path
from typing import Any

from streetloc.configs.settings import FeatureSettings, Recipe
from streetloc.features.cache import CachedExtractor
from streetloc.features.global_descriptors import global_descriptor
from streetloc.features.local import Extractor
from streetloc.features.orb import OrbExtractor
from streetloc.features.patches import PatchExtractor, dinov2_model
from streetloc.features.pyramid import PyramidExtractor, resnet_model
from streetloc.features.runtime import load_network
from streetloc.features.weights import Weights, find_weights


def load_models(recipe: Recipe, weights: Weights, device: str, **options: Any) -> Extractor:
    """Load the extractor, with these `options`, and any model that the global descriptor runs beside it."""
    descriptor = global_descriptor(recipe.global_descriptor)
    extractor = load_extractor(recipe.features, device, weights, vectors=descriptor.in_backbone, **options)
    return descriptor.attach(extractor, weights.global_sha256, device)


def load_extractor(
    settings: FeatureSettings,
    device: str,
    weights: Weights | None = None,
    *,
    vectors: bool = False,
    parallel: bool = True,
    resident: bool = False,
    cache: Path | None = None,
) -> Extractor:
    """Load the extractor. An index passes its own `weights`, and then a cached export is all that is read.

    With `resident`, descriptors stay on a GPU wherever nothing on the host has to read them.
    """
    weights = weights or find_weights(settings)
    extractor: Extractor
    if settings.kind == "dinov2":
        model, resident = dinov2_model(settings, weights, vectors=vectors), resident and not cache
        extractor = PatchExtractor(load_network(model, device, parallel=parallel, resident=resident))
    elif settings.kind == "resnet":
        extractor = PyramidExtractor(
            load_network(resnet_model(settings, weights), device, parallel=parallel), settings
        )
    else:
        extractor = OrbExtractor(settings)
    return (
        CachedExtractor(extractor, f"{settings} {weights.identity} {vectors}", cache) if cache else extractor
    )
