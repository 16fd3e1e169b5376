"""A query's features, filtered and reduced as an index's are."""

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

Scale = tuple[float, float]
"""The factors of width and height by which a photo is resized."""
UNSCALED: Scale = (1, 1)


@dataclass(frozen=True, slots=True)
class QueryFeatures:
    """The kept features of a flat photo, or of one window of a panorama. `points` are in `camera`'s pixels.

    `raw` holds the network's own descriptors of the same features, which owe nothing to the index's fit.
    `scales` gives the rows that each scale contributed.
    """

    camera: Camera
    points: Floats
    descriptors: Floats
    raw: Floats
    weights: Floats
    pooled: Floats | None
    scales: tuple[tuple[slice, Scale], ...] = ((slice(0, None), UNSCALED),)


def describe_query(
    features: Mapping[Scale, Mapping[Frame, Features]], encoder: Encoder, recipe: Recipe
) -> list[QueryFeatures]:
    """Filter and reduce a query's features. A panorama gives windows that cover it about once."""
    by_scale = [_describe(views, encoder, recipe) for views in features.values()]
    return [_merge_scales(parts, list(features)) for parts in zip(*by_scale, strict=True)]


def _describe(views: Mapping[Frame, Features], encoder: Encoder, recipe: Recipe) -> list[QueryFeatures]:
    frames, span = list(views), window_span(recipe)
    described = [encoder.describe(found, recipe, recipe.filter.query_features) for found in views.values()]
    pooled = encoder.damping(pool_windows(frames, described, recipe)) if encoder.damping else None
    windows = []
    for first in range(0, len(frames), span):
        members = window_members(frames, first, span)
        seen, parts = [frames[n] for n in members], [described[n] for n in members]
        windows.append(
            QueryFeatures(
                window_camera(seen, recipe.views),
                window_points(seen, [part.xy for part in parts], recipe.views),
                np.concatenate([part.descriptors for part in parts]),
                np.concatenate([views[frames[n]].descriptors[described[n].kept] for n in members]),
                np.concatenate([part.weights for part in parts]),
                None if pooled is None else pooled[first],
            )
        )
    return windows


def _merge_scales(parts: Sequence[QueryFeatures], scales: Sequence[Scale]) -> QueryFeatures:
    ends = np.cumsum([0, *(len(part.points) for part in parts)]).tolist()
    pooled = [part.pooled for part in parts if part.pooled is not None]
    columns = ("points", "descriptors", "raw", "weights")
    points, descriptors, raw, weights = (np.concatenate([getattr(p, c) for p in parts]) for c in columns)
    rows = tuple(zip(map(slice, ends, ends[1:]), scales, strict=True))
    vector = unit(np.sum(pooled, axis=0)) if pooled else None
    return QueryFeatures(parts[0].camera, points, descriptors, raw, weights, vector, rows)
