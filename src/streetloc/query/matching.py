"""The matchers, which pair a query's features with those of each shortlisted view."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from streetloc.arrays import Floats, Ints
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Window
from streetloc.query.photo import QueryFeatures
from streetloc.query.shortlist import Hit

# A pair's similarity is compared with what the same feature reaches in this top share of the shortlist.
_RIVAL_SHARE = 0.15
_MIN_RIVALS = 30
# What chance reaches, for an index too small to have rivals.
_CHANCE_SIMILARITY = 0.3
_NEIGHBOURHOOD_PX = 68


class Pairs(NamedTuple):
    """Feature numbers in the query and in a reference, and what each pair is worth if geometry confirms it."""

    query: Ints
    reference: Ints
    weights: Floats


class Reference(NamedTuple):
    """A shortlisted window with its decoded descriptors."""

    hit: Hit
    window: Window
    descriptors: Floats


def match_mutual(
    query: QueryFeatures, references: Iterable[Reference], settings: VerifySettings
) -> list[Pairs]:
    """Pair mutual nearest neighbours, each of weight one. Where features voted, only a view's voters are used."""
    paired = []
    for hit, _, descriptors in references:
        used = np.arange(len(query.points)) if hit.voters is None else hit.voters
        pairs = mutual_pairs(descriptors @ query.descriptors[used].T, settings.min_similarity)[0]
        paired.append(Pairs(used[pairs.query], pairs.reference, np.ones_like(pairs.weights)))
    return paired


def match_distinctive(
    query: QueryFeatures, references: Iterable[Reference], settings: VerifySettings
) -> list[Pairs]:
    """Pair mutual nearest neighbours at each scale, and keep the pairs that set a window apart from the others."""
    transposed = np.ascontiguousarray(query.descriptors.T)
    found, windows = [], []
    for _, window, descriptors in references:
        similarity = descriptors @ transposed
        found.append([mutual_pairs(similarity[:, rows], settings.min_similarity) for rows, _ in query.scales])
        windows.append(window)
    by_scale = []
    for (rows, scale), mutual in zip(query.scales, zip(*found, strict=True), strict=False):
        rivals = np.full(len(query.descriptors[rows]), _CHANCE_SIMILARITY, np.float32)
        if len(mutual) >= _MIN_RIVALS:
            rank = round(len(mutual) * _RIVAL_SHARE)
            rivals = np.partition([best for _, best in mutual], -rank, axis=0)[-rank]
        points, worth = query.points * np.array(scale, np.float32), query.weights / len(query.scales)
        leads = (Pairs(p.query + rows.start, p.reference, p.weights - rivals[p.query]) for p, _ in mutual)
        by_scale.append([_weigh(p, points, worth, w.points) for p, w in zip(leads, windows, strict=True)])
    return [Pairs(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*by_scale, strict=True)]


MATCHERS: dict[str, Callable[[QueryFeatures, Iterable[Reference], VerifySettings], list[Pairs]]] = {
    "mutual": match_mutual,
    "distinctive": match_distinctive,
}
"""The choices for a recipe's `verify.matcher`."""


def mutual_pairs(similarity: Floats, min_similarity: float) -> tuple[Pairs, Floats]:
    """Return the mutual nearest neighbours of (references, queries), and each query's best similarity."""
    nearest, best = similarity.argmax(1), similarity.max(0, initial=-1)
    closeness = similarity[np.arange(len(nearest)), nearest]
    rows = np.flatnonzero((closeness >= best[nearest]) & (closeness > min_similarity))
    return Pairs(nearest[rows], rows, closeness[rows]), best


def count_agreeing(
    here: Floats,
    there: Floats,
    chosen: Ints | slice = slice(None),
    *,
    slack_px: float = 16,
    stretch: float = 0.4,
) -> Floats:
    """For the `chosen` pairs of points, count the other pairs nearby that moved the same way.

    Two shifts may differ by `slack_px`, which by default suits patches, and by `stretch` times their distance.
    """
    apart, shift = distances(there[chosen], there), there - here
    agree = (apart < _NEIGHBOURHOOD_PX) & (distances(shift[chosen], shift) < slack_px + stretch * apart)
    return np.asarray(agree.sum(1, dtype=np.float32) - 1)


def distances(these: Floats, those: Floats) -> Floats:
    """Return the distance between each of two sets of float32 points, (n, 2) and (m, 2)."""
    one, other = (np.ascontiguousarray(points).view(np.complex64) for points in (these, those))
    return np.asarray(np.abs(one - other.T))


def _weigh(pairs: Pairs, query_points: Floats, worth: Floats, reference_points: Floats) -> Pairs:
    """Value a pair by its lead over its rivals, and by how many pairs nearby moved the same way."""
    leading = np.flatnonzero(pairs.weights > 0)
    agreeing = count_agreeing(query_points[pairs.query], reference_points[pairs.reference], leading)
    query = pairs.query[leading]
    return Pairs(query, pairs.reference[leading], pairs.weights[leading] * worth[query] * np.sqrt(agreeing))
