"""The fitted parts of an index, which turn raw features into what is stored and searched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Bytes, Floats, Ints
from streetloc.configs.settings import Recipe
from streetloc.features import pooling
from streetloc.features.building_filter import BuildingFilter, select, weigh
from streetloc.features.local import Features
from streetloc.features.reduction import Reduction, unit
from streetloc.features.walls import NO_WALLS
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.shards import View
from streetloc.preprocessing.views import FLAT, Frame, window_members


@dataclass(frozen=True, slots=True)
class Description:
    """A view's kept features, which are rows `kept` of its raw ones, and the moments of all of them."""

    kept: Ints
    xy: Floats
    descriptors: Floats
    weights: Floats
    moments: Floats | None


@dataclass(frozen=True)
class Describer:
    """The part of the fit that comes before quantization."""

    filter: BuildingFilter | None
    local: Reduction

    def __call__(self, features: Features, recipe: Recipe, limit: int) -> Description:
        """Filter and reduce a view's features, keeping at most `limit`."""
        raw = features.descriptors.astype(np.float32, copy=False)
        decisions = self.filter(raw) if self.filter else np.full(len(raw), np.inf, np.float32)
        weights, descriptors, moments = weigh(decisions, recipe.filter), self.local(raw), None
        merit = features.strength
        if recipe.search.kind == "pooled":
            merit = pooling.discount_repeats(descriptors, weights)
            moments = features.vector
            if moments is None:
                moments = pooling.moments(descriptors, merit, recipe.search.dimensions)
            merit = merit * weights
        kept = select(decisions, merit, recipe.filter, limit)
        return Description(kept, features.xy[kept], descriptors[kept], weights[kept], moments)


@dataclass(frozen=True)
class Encoder:
    """Everything that is fitted to a city."""

    describe: Describer
    local_codes: Codebook
    photo_codes: Codebook
    damping: pooling.Damping | None
    pooled_codes: Codebook | None

    def encode(self, views: Mapping[Frame, Features], recipe: Recipe) -> list[View]:
        """Return what a shard stores of one picture."""
        described = describe_references(self.describe, views, recipe)
        stored: list[View] = []
        for frame, found in zip(views, described, strict=True):
            codes = (self.photo_codes if frame.slot == FLAT else self.local_codes).encode(found.descriptors)
            # A photo's longer codes take several rows, so that one column holds both kinds.
            rows = codes.reshape(-1, recipe.local.code_bytes)
            xy, walls = np.rint(found.xy * 255).astype(np.uint8), views[frame].walls
            stored.append({"xy": xy, "codes": rows, "walls": NO_WALLS if walls is None else walls})
        if self.damping and self.pooled_codes:
            codes = self.pooled_codes.encode(self.damping(pool_windows(list(views), described, recipe)))
            for view, code in zip(stored, codes, strict=True):
                view["pooled"] = code[None]
        return stored

    def decode(self, codes: Bytes, count: int) -> Floats:
        """Return the unit descriptors of a window's `count` features."""
        codebook = self.local_codes if len(codes) == count else self.photo_codes
        return unit(codebook.decode(codes.reshape(count, len(codebook.centroids))))

    @property
    def searched(self) -> tuple[str, Codebook]:
        """The shard column that the inverted lists hold, and its codebook."""
        return ("pooled", self.pooled_codes) if self.pooled_codes else ("codes", self.local_codes)


def describe_references(
    describe: Describer, views: Mapping[Frame, Features], recipe: Recipe
) -> list[Description]:
    """Describe a reference picture's views."""
    limits = recipe.filter
    return [
        describe(features, recipe, limits.photo_features if frame.slot == FLAT else limits.view_features)
        for frame, features in views.items()
    ]


def window_span(recipe: Recipe) -> int:
    """Return how many adjacent views of a panorama are searched and verified as one."""
    return recipe.search.window if recipe.search.kind == "pooled" else 1


def pool_windows(frames: Sequence[Frame], described: Sequence[Description], recipe: Recipe) -> Floats:
    """Return the undamped vector of the window that starts at each view."""
    moments = np.array([view.moments for view in described])
    windows = (window_members(frames, first, window_span(recipe)) for first in range(len(frames)))
    return np.stack([pooling.pool(moments[members].sum(0)) for members in windows])


def to_arrays(fitted: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Flatten nested dataclasses of arrays, for a safetensors file."""
    arrays: dict[str, NDArray[Any]] = {}
    for field in fields(fitted):
        part = getattr(fitted, field.name)
        if is_dataclass(part):
            arrays |= to_arrays(part, f"{prefix}{field.name}.")
        elif part is not None:
            arrays[prefix + field.name] = part
    return arrays


def from_arrays(kind: Any, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Any:
    """Invert `to_arrays`. A part with no arrays is None."""
    parts: dict[str, Any] = {}
    for field in fields(kind):
        name = prefix + field.name
        nested = next(
            (option for option in (field.type, *get_args(field.type)) if is_dataclass(option)), None
        )
        if nested is None:
            parts[field.name] = arrays[name]
        else:
            present = any(key.startswith(f"{name}.") for key in arrays)
            parts[field.name] = from_arrays(nested, arrays, f"{name}.") if present else None
    return kind(**parts)
