"""Describing whole images by a recipe's backbone, for archives and for the models trained on them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError
from streetloc.features.backbones import identify_backbone
from streetloc.features.patches import whole_patches
from streetloc.features.runtime import Model, Network, load_network
from streetloc.features.weights import Weights
from streetloc.preprocessing.views import scale_to_area
from streetloc.sources.record import Problem
from streetloc.workers import batched, ordered_map

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, slots=True)
class ImageFeatures:
    """An image's `summaries`, the `mean` of its features, and their `grid`, (rows, columns, channels)."""

    summaries: Floats
    mean: Floats
    grid: Floats

    @property
    def layers(self) -> Floats:
        """Every summary and the mean. Earlier layers keep the texture that tells grass from a crop."""
        return np.append(self.summaries, self.mean)


@dataclass(frozen=True)
class ImageEncoder:
    """Scales images to the area of a square of `size_px`, and averages over `turns` quarter turns.

    Archives and trained models store its fields.
    """

    kind: str
    model: str
    sha256: str
    size_px: int
    turns: int
    revision: str = ""

    @classmethod
    def from_recipe(cls, recipe: Recipe, *, size_px: int = 224, turns: int = 2) -> Self:
        """Use the backbone that a recipe names."""
        features = recipe.features
        if features.kind == "orb":
            raise InputError(f"{recipe.name}: describing whole images needs a recipe with a network")
        sha256, revision = identify_backbone(features.model, features.kind)
        return cls(features.kind, features.model, sha256, size_px, turns, revision)

    def make(self) -> nn.Module:
        """Load the backbone into PyTorch."""
        from streetloc.features.models.whole import WholeDinov2, WholeResnet

        with Weights(self.sha256, revision=self.revision).loaded(self.model, self.kind) as (weights, _):
            return WholeDinov2(weights) if self.kind == "dinov2" else WholeResnet(weights)

    def describe[A, B](
        self,
        items: Iterable[A],
        load: Callable[[A, int], Pixels | Problem],
        keep: Callable[[ImageFeatures], B],
        device: str,
    ) -> Iterator[B | Problem]:
        """Yield what `keep` takes from each item's features. `load` gets the least area that is needed."""
        if device not in self._networks:
            ranges = Weights(self.sha256).ranges if self.kind == "dinov2" else None
            model = Model(f"whole {self.sha256}", self.make, np.zeros((70, 98, 3), np.uint8), ranges)
            self._networks[device] = load_network(model, device)
        network, area = self._networks[device], self.size_px**2

        def work(batch: list[A]) -> list[B | Problem]:
            loaded = [load(item, area) for item in batch]
            views = [whole_patches(scale_to_area(p, area)) for p in loaded if not isinstance(p, Problem)]
            outputs = network([np.rot90(view, turn) for view in views for turn in range(self.turns)])
            features = map(_average, batched(outputs, self.turns))
            return [p if isinstance(p, Problem) else keep(next(features)) for p in loaded]

        for results in ordered_map(work, batched(items, network.batch)):
            yield from results

    @cached_property
    def _networks(self) -> dict[str, Network]:
        return {}


def _average(turned: list[tuple[Floats, Floats]]) -> ImageFeatures:
    summaries, grids = zip(*turned, strict=True)
    return ImageFeatures(np.mean(summaries, 0), np.mean([grid.mean((0, 1)) for grid in grids], 0), grids[0])
