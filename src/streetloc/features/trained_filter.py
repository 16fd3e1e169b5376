"""Keeping a file from `train classifier` to the features that it was trained on."""

from typing import Any

from streetloc.configs.settings import Recipe
from streetloc.errors import ModelError, StoreError
from streetloc.features.backbones import BACKBONES
from streetloc.features.weights import find_trained
from streetloc.tensor_files import read_tensors


def features_facts(recipe: Recipe, backbone_sha256: str) -> dict[str, Any]:
    """Return what the file records. `model` is only for messages, as one backbone may have many names."""
    model = getattr(recipe.features, "model", "ORB")
    names = [name for name, row in BACKBONES.items() if row.sha256 == backbone_sha256 != ""]
    block = getattr(recipe.features, "block", None)
    return {"model": [*names, model][0], "backbone_sha256": backbone_sha256, "block": block}


def check_classifier(recipe: Recipe, backbone_sha256: str) -> None:
    """Raise `ModelError` if the recipe's classifier learned from another backbone or block."""
    if recipe.filter.keep == "all" or not (name := recipe.filter.classifier):
        return
    own = features_facts(recipe, backbone_sha256)
    try:
        trained = read_tensors(find_trained(name), "filter")[0]
        if all(trained.get(key) == own[key] for key in ("backbone_sha256", "block")):
            return
        source = f"{trained.get('model')}" + (f", block {block}" if (block := trained.get("block")) else "")
    except StoreError:
        # Version 0.1.0 recorded nothing, and could run neither of these.
        if not any(word in own["model"].lower() for word in ("registers", "megaloc")):
            return
        source = "an older backbone, such as facebook/dinov2-small"
    raise ModelError(
        f"{name}: not a classifier that was trained on this recipe's features, but on {source}; set the recipe's "
        "features to that, or train it again with `streetloc train classifier --recipe` and this recipe"
    )
