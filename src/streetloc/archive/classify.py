"""Naming the class of a scene with a trained model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from streetloc.archive.backbone import Backbone, Scene, SceneDescriber
from streetloc.archive.files import read_file
from streetloc.archive.items import Item, load_item
from streetloc.arrays import Floats
from streetloc.sources.record import Problem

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
    facts, head = read_file(Path(model, FILE), KIND)
    backbone, names = Backbone(**facts["backbone"]), list(map(str, images))
    # A tuned backbone lies beside its head, wherever the folder has been moved to.
    backbone = replace(backbone, model=str(Path(model).resolve())) if facts["tuned"] else backbone

    def probabilities(scene: Scene) -> Floats:
        logits = head["weight"] @ (scene.mean if facts["tuned"] else scene.layers) + head["bias"]
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())

    described = SceneDescriber(backbone, device)(map(Item, names), load_item, probabilities)
    for name, found in zip(names, described, strict=True):
        if isinstance(found, Problem):
            yield Classified(name, error=f"{name}: {found.detail}")
        else:
            best = {facts["classes"][n]: round(float(found[n]), 4) for n in np.argsort(-found)[:_LISTED]}
            yield Classified(name, next(iter(best)), best)
