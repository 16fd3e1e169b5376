"""Naming the class of a scene with a trained model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from streetloc.archive.items import Item, load_item
from streetloc.arrays import Floats
from streetloc.features.whole_images import ImageEncoder, ImageFeatures
from streetloc.sources.record import Problem
from streetloc.tensor_files import read_tensors

KIND = "classifier"
FILE = f"{KIND}.safetensors"
_LISTED = 5


@dataclass(frozen=True, slots=True)
class Classified:
    """An image's likeliest class and the `probabilities` of the best few, or an `error`."""

    image: str
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    error: str | None = None


def classify(
    model: Path | str, images: Iterable[Path | str], *, device: str = "auto"
) -> Iterator[Classified]:
    """Yield each image's class, by the folder that `train_scenes` wrote."""
    facts, head = read_tensors(Path(model, FILE), KIND)
    encoder, names = ImageEncoder(**facts["backbone"]), list(map(str, images))
    # A tuned backbone lies beside its head, wherever the folder has been moved to.
    encoder = replace(encoder, model=str(Path(model).resolve())) if facts["tuned"] else encoder

    def probabilities(features: ImageFeatures) -> Floats:
        logits = head["weight"] @ (features.mean if facts["tuned"] else features.layers) + head["bias"]
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())

    described = encoder.describe(map(Item, names), load_item, probabilities, device)
    for name, found in zip(names, described, strict=True):
        if isinstance(found, Problem):
            yield Classified(name, error=f"{name}: {found.detail}")
        else:
            best = {facts["classes"][n]: round(float(found[n]), 4) for n in np.argsort(-found)[:_LISTED]}
            yield Classified(name, next(iter(best)), best)
