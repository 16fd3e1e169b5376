"""A recipe's backbone, describing whole images."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.backbones import digest, find_backbone
from streetloc.features.patches import whole_patches
from streetloc.features.reduction import unit
from streetloc.features.runtime import Model, load_network
from streetloc.features.weights import Weights
from streetloc.preprocessing.views import scale_to_area
from streetloc.sources.record import Problem
from streetloc.workers import batched, ordered_map

if TYPE_CHECKING:
    from torch import nn

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class Backbone:
    """Which weights describe an image, after it is scaled to the area of a square of `size_px`.

    An overhead image has no way up, so its vector is the mean over `turns` quarter turns.
    """

    kind: str
    model: str
    sha256: str
    size_px: int
    turns: int

    @classmethod
    def from_recipe(cls, recipe: str | Path, size_px: int = 224, *, turns: int = 2) -> Self:
        """Identify the backbone that a recipe names."""
        features = load_recipe(recipe).features
        if features.kind == "orb":
            raise InputError(f"{recipe}: describing whole images needs a recipe with a network")
        return cls(features.kind, features.model, digest(find_backbone(features.model)), size_px, turns)

    def make(self) -> "nn.Module":
        """Load it into PyTorch."""
        from streetloc.features.models.whole import WholeDinov2, WholeResnet

        with Weights(self.sha256).loaded(self.model, self.kind) as (weights, _):
            return WholeDinov2(weights) if self.kind == "dinov2" else WholeResnet(weights)


@dataclass(frozen=True, slots=True)
class Scene:
    """An image's `summaries`, the `mean` of its features, and their `grid`, (rows, columns, channels)."""

    summaries: Floats
    mean: Floats
    grid: Floats

    @property
    def vector(self) -> Floats:
        """The last layer's summary and the mean, as a unit vector."""
        return unit(np.concatenate([unit(self.summaries[0]), unit(self.mean)]))

    @property
    def layers(self) -> Floats:
        """Every summary and the mean. Earlier layers keep the texture that tells grass from a crop."""
        return np.append(self.summaries, self.mean)


class SceneDescriber:
    """A loaded backbone."""

    def __init__(self, backbone: Backbone, device: str) -> None:
        ranges = Weights(backbone.sha256).ranges if backbone.kind == "dinov2" else None
        model = Model(f"whole {backbone.sha256}", backbone.make, np.zeros((70, 98, 3), np.uint8), ranges)
        self._network, self._area, self._turns = (
            load_network(model, device),
            backbone.size_px**2,
            backbone.turns,
        )

    def __call__(
        self, items: Iterable[A], load: Callable[[A, int], Pixels | Problem], keep: Callable[[Scene], B]
    ) -> Iterator[B | Problem]:
        """Yield what `keep` takes from each item's scene. `load` gets the least area that is needed."""

        def work(batch: list[A]) -> list[B | Problem]:
            loaded = [load(item, self._area) for item in batch]
            views = [
                whole_patches(scale_to_area(p, self._area)) for p in loaded if not isinstance(p, Problem)
            ]
            outputs = self._network([np.rot90(view, turn) for view in views for turn in range(self._turns)])
            scenes = (_to_scene(turned) for turned in batched(outputs, self._turns))
            return [p if isinstance(p, Problem) else keep(next(scenes)) for p in loaded]

        for results in ordered_map(work, batched(items, self._network.batch)):
            yield from results


def _to_scene(turned: list[tuple[Floats, Floats]]) -> Scene:
    summaries, grids = zip(*turned, strict=True)
    return Scene(np.mean(summaries, 0), np.mean([grid.mean((0, 1)) for grid in grids], 0), grids[0])
