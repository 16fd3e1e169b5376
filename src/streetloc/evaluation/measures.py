"""Measures of a set of answers, each taking plain arrays."""

import math
from collections.abc import Iterable

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.errors import InputError
from streetloc.geodesy import to_xyz

MAX_RANK = 25
STREET_GAP_M = 100
_RESAMPLES = 2000
_MIN_STREETS = 8


def check_radius(radius_m: float) -> None:
    """Refuse a radius within which nothing, or everything, is right."""
    if not 0 < radius_m < math.inf:
        raise InputError(f"the radius must be above 0 metres, not {radius_m}")


def first_hits(distances_m: Floats, radius_m: float) -> Floats:
    """Return the rank, from 1, of each row's first candidate within the radius; infinite where there is none."""
    near = distances_m <= radius_m
    return np.where(near.any(-1), near.argmax(-1) + 1, np.inf)


def recall_curve(ranks: Floats, at: Iterable[int] = range(1, MAX_RANK + 1)) -> dict[int, float]:
    """Return Recall@N in percent."""
    return {n: round(100 * float(np.mean(ranks <= n)), 2) for n in at} if len(ranks) else {}


def group_streets(lat: Floats, lon: Floats) -> Ints:
    """Number the stretches that photos form when each is joined to those within `STREET_GAP_M`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # Snapping to 5 m bounds the pairs where thousands of photos share one square.
    spots, spot_of = np.unique(np.round(to_xyz(lat, lon) / 5) * 5, axis=0, return_inverse=True)
    pairs = KDTree(spots).query_pairs(STREET_GAP_M, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(spots), len(spots)))
    return np.asarray(connected_components(graph, directed=False)[1][spot_of])


def street_interval(right: Mask, streets: Ints) -> tuple[float, float] | None:
    """Return a 95% interval, in percent, by resampling streets: neighbouring photos succeed or fail together."""
    _, street_of = np.unique(streets, return_inverse=True)
    hits, sizes = np.bincount(street_of, right), np.bincount(street_of)
    if len(sizes) < _MIN_STREETS:
        return None
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    low, high = np.percentile(100 * hits[draws].sum(1) / sizes[draws].sum(1), [2.5, 97.5])
    return round(float(low), 1), round(float(high), 1)


def precision_by_coverage(confidence: Floats, right: Mask) -> dict[int, float]:
    """Return the share that is right among the most confident 10%, 20%, ... of photos, in percent."""
    running = np.cumsum(right[np.argsort(-confidence, kind="stable")])
    counts = {share: -(-len(right) * share // 100) for share in range(10, 101, 10)}
    return {share: round(100 * float(running[count - 1]) / count, 1) for share, count in counts.items()}


def calibration_error(confidence: Floats, right: Mask) -> float:
    """Return the mean gap between confidence and the share that is right, over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return round(float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right)), 3)
