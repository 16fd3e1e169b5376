"""Choosing the extractor that a recipe names."""

from pathlib import Path

from streetloc.configs.settings import FeatureSettings
from streetloc.errors import ModelError
from streetloc.features.cache import CachedExtractor
from streetloc.features.custom import WithGlobalVector
from streetloc.features.local import Extractor
from streetloc.features.orb import OrbExtractor
from streetloc.features.patches import PatchExtractor, dinov2_model
from streetloc.features.pyramid import PyramidExtractor, resnet_model
from streetloc.features.runtime import load_network
from streetloc.features.weights import Weights, digest, find_trained, find_weights


def load_extractor(
    settings: FeatureSettings,
    device: str,
    weights: Weights | None = None,
    *,
    parallel: bool = True,
    cache: Path | None = None,
) -> Extractor:
    """Load the extractor. An index passes its own `weights`, and then a cached export is all that is read."""
    weights = weights or find_weights(settings)
    extractor: Extractor
    if settings.kind == "dinov2":
        extractor = PatchExtractor(load_network(dinov2_model(settings, weights), device, parallel=parallel))
        if settings.global_model:
            path = find_trained(settings.global_model)
            if not weights.backbone_sha256.endswith(digest(path)):
                raise ModelError(f"{path}: this is not the global model that the index was built with")
            extractor = WithGlobalVector(extractor, path, device)
    elif settings.kind == "resnet":
        extractor = PyramidExtractor(
            load_network(resnet_model(settings, weights), device, parallel=parallel), settings
        )
    else:
        extractor = OrbExtractor(settings)
    return CachedExtractor(extractor, f"{settings} {weights.identity}", cache) if cache else extractor
