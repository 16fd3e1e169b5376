"""A query, described in an index's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats
from streetloc.configs.settings import Recipe
from streetloc.features.local import Features
from streetloc.features.reduction import unit
from streetloc.index_build.encoder import Encoder, pool_windows, window_span
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import Frame, window_camera, window_members, window_points

Stretch = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Glimpse:
    """A flat photo, or one window of a panorama. `points` (n, 2) are in the pixels of `camera`.

    `looks` holds, for each size that it was described at, its rows and the (width, height) factors.
    """

    camera: Camera
    points: Floats
    descriptors: Floats
    weights: Floats
    pooled: Floats | None
    looks: tuple[tuple[slice, Stretch], ...] = ((slice(0, None), (1, 1)),)


def describe_photo(views: Mapping[Frame, Features], encoder: Encoder, recipe: Recipe) -> list[Glimpse]:
    """Filter and reduce a query's features. A panorama gives windows that cover it about once."""
    frames, span = list(views), window_span(recipe)
    described = [encoder.describe(found, recipe, recipe.filter.query_features) for found in views.values()]
    pooled = encoder.damping(pool_windows(frames, described, recipe)) if encoder.damping else None
    glimpses = []
    for first in range(0, len(frames), span):
        members = window_members(frames, first, span)
        seen, parts = [frames[n] for n in members], [described[n] for n in members]
        glimpses.append(
            Glimpse(
                window_camera(seen, recipe.views),
                window_points(seen, [part.xy for part in parts], recipe.views),
                np.concatenate([part.descriptors for part in parts]),
                np.concatenate([part.weights for part in parts]),
                None if pooled is None else pooled[first],
            )
        )
    return glimpses


def merge_looks(looks: Sequence[Glimpse], stretches: Sequence[Stretch]) -> Glimpse:
    """Join the descriptions of one flat photo at several sizes."""
    ends = np.cumsum([0, *(len(look.points) for look in looks)]).tolist()
    pooled = [look.pooled for look in looks if look.pooled is not None]
    return Glimpse(
        looks[0].camera,
        np.concatenate([look.points for look in looks]),
        np.concatenate([look.descriptors for look in looks]),
        np.concatenate([look.weights for look in looks]),
        unit(np.sum(pooled, axis=0)) if pooled else None,
        tuple(zip(map(slice, ends, ends[1:]), stretches, strict=True)),
    )
