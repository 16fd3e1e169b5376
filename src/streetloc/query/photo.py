"""A query's features, filtered and reduced as an index's are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from streetloc.arrays import Floats
from streetloc.configs.settings import Recipe
from streetloc.features.local import Features
from streetloc.features.reduction import unit
from streetloc.index_build.encoder import Encoder
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import ViewSpec, window_camera, window_members, window_points

Scale = tuple[float, float]
"""The factors of width and height by which a photo is resized."""
UNSCALED: Scale = (1, 1)


@dataclass(frozen=True, slots=True)
class QueryFeatures:
    """The kept features of a flat photo, or of one window of a panorama. `points` are in `camera`'s pixels.

    `raw` holds the network's own descriptors of the same features, which owe nothing to the index's fit.
    `pooled` is empty where the retriever has no use for it. `scales` gives the rows that each scale contributed.
    """

    camera: Camera
    points: Floats
    descriptors: Floats
    raw: Floats
    weights: Floats
    pooled: Floats
    scales: tuple[tuple[slice, Scale], ...] = ((slice(0, None), UNSCALED),)


def describe_query(
    features: Mapping[Scale, Mapping[ViewSpec, Features]],
    encoder: Encoder,
    recipe: Recipe,
    fov_deg: float | None = None,
) -> list[QueryFeatures]:
    """Filter and reduce a query's features. A panorama gives windows that cover it about once.

    `fov_deg` is a flat photo's horizontal angle, where that is known.
    """
    by_scale = [_describe(views, encoder, recipe) for views in features.values()]
    windows = [_merge_scales(parts, list(features)) for parts in zip(*by_scale, strict=True)]
    return [replace(w, camera=replace(w.camera, fov_deg=fov_deg)) for w in windows] if fov_deg else windows


def _describe(views: Mapping[ViewSpec, Features], encoder: Encoder, recipe: Recipe) -> list[QueryFeatures]:
    specs, found, span = list(views), list(views.values()), encoder.retriever.window
    described = encoder.describe([views], recipe.filter.query_features)
    windows = []
    for first in range(0, len(specs), span):
        kept = {n: described.kept[n] for n in window_members(specs, first, span)}
        seen = [specs[n] for n in kept]
        windows.append(
            QueryFeatures(
                window_camera(seen, recipe.views),
                window_points(seen, [found[n].xy[rows] for n, rows in kept.items()], recipe.views),
                np.concatenate([described.descriptors[n, : len(rows)] for n, rows in kept.items()]),
                np.concatenate([found[n].descriptors[rows] for n, rows in kept.items()]),
                np.concatenate([described.weights[n, : len(rows)] for n, rows in kept.items()]),
                described.vectors[first],
            )
        )
    return windows


def _merge_scales(parts: Sequence[QueryFeatures], scales: Sequence[Scale]) -> QueryFeatures:
    ends = np.cumsum([0, *(len(part.points) for part in parts)]).tolist()
    columns = ("points", "descriptors", "raw", "weights")
    points, descriptors, raw, weights = (np.concatenate([getattr(p, c) for p in parts]) for c in columns)
    rows = tuple(zip(starmap(slice, pairwise(ends)), scales, strict=True))
    vector = unit(np.sum([part.pooled for part in parts], axis=0))
    return QueryFeatures(parts[0].camera, points, descriptors, raw, weights, vector, rows)
