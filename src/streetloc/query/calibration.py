"""Choosing the weights that turn an index's confidence features into chances."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from streetloc.configs.recipes import load_recipe
from streetloc.configs.settings import Recipe
from streetloc.errors import StoreError
from streetloc.features.backbones import BACKBONES
from streetloc.index_build.index import Index
from streetloc.query.confidence import Weights, confidence

SHIPPED = Path(__file__).parent / "calibrations"
"""A fit for each shipped recipe, by name. One for features that no recipe now makes has a TOML file beside it."""


@dataclass(frozen=True)
class Calibration:
    """`borrowed` weights were fitted to another recipe's features, and may not call anything `located`."""

    weights: Weights
    borrowed: bool = False


def calibration_of(index: Index) -> Calibration:
    """Return the index's own fit, or else that of the shipped recipe which makes the same features."""
    stored = index.manifest.calibration
    if stored is None:
        return shipped_calibration(index.recipe, index.manifest.backbone_sha256)
    try:
        confidence({"strength": 0}, stored), confidence({"keypoints": 0}, stored)
    except KeyError, TypeError, AttributeError:
        raise StoreError(
            f"{index.folder}: its calibration is damaged; run `streetloc calibrate --reset`"
        ) from None
    return Calibration(stored)


@lru_cache
def shipped_calibration(recipe: Recipe, backbone_sha256: str) -> Calibration:
    """Return the fit for a recipe's features, or borrow one that was made with the same kind of network."""
    # A copy of a published backbone, in a folder of the user's, gives the same features.
    published = [name for name, row in BACKBONES.items() if row.sha256 == backbone_sha256 != ""]
    if published and recipe.features.kind != "orb":
        recipe = replace(recipe, features=replace(recipe.features, model=published[0]))
    files = sorted(
        SHIPPED.glob("*.json"), key=lambda file: (file.stem != recipe.name, file.stem != "default")
    )
    alike = []
    for file in files:
        other = load_recipe(own if (own := file.with_suffix(".toml")).exists() else file.stem)
        if _fitted_to(recipe) == _fitted_to(other):
            return Calibration(json.loads(file.read_bytes()))
        alike += [file] if other.features.kind == recipe.features.kind else []
    return Calibration(json.loads((alike or files)[0].read_bytes()), borrowed=True)


def _fitted_to(recipe: Recipe) -> object:
    """Return the settings that confidence depends on. Who labelled the filter's examples matters little."""
    kept = replace(recipe.filter, segmenter="open", classifier="")
    return recipe.views, recipe.features, recipe.global_descriptor, kept, recipe.local, recipe.search
