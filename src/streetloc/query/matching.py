"""Pairing a query's features with those of each shortlisted view."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streetloc.arrays import Floats, Ints
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Window
from streetloc.query.photo import Glimpse

# A pair is as telling as it is closer than the same feature's pairs in all but this share of the views.
_RIVAL_SHARE = 0.15
_MIN_RIVALS = 30
# What chance reaches, for an index too small to have rivals.
_CHANCE_SIMILARITY = 0.3
_NEIGHBOURHOOD_PX = 68
_SLACK_PX = 16
_STRETCH = 0.4


class Pairs(NamedTuple):
    """Feature numbers in the query and in a reference, and what each pair is worth if geometry confirms it."""

    query: Ints
    reference: Ints
    weights: Floats


def match_voters(glimpse: Glimpse, voters: Ints, references: Floats, settings: VerifySettings) -> Pairs:
    """Pair the features that voted for a view with their nearest in it. Each pair counts one."""
    pairs = _mutual_pairs(references @ glimpse.descriptors[voters].T, settings)[0]
    return Pairs(voters[pairs.query], pairs.reference, np.ones_like(pairs.weights))


def match_distinctive(
    glimpse: Glimpse, windows: Sequence[Window], references: Iterable[Floats], settings: VerifySettings
) -> list[Pairs]:
    """Pair all features with each window's, and keep the pairs that set a window apart from the others."""
    transposed = np.ascontiguousarray(glimpse.descriptors.T)
    found = []
    for descriptors in references:
        similarity = descriptors @ transposed
        found.append([_mutual_pairs(similarity[:, rows], settings) for rows, _ in glimpse.looks])
    by_look = []
    for (rows, stretch), look in zip(glimpse.looks, zip(*found, strict=True), strict=False):
        rivals = np.full(len(glimpse.descriptors[rows]), _CHANCE_SIMILARITY, np.float32)
        if len(look) >= _MIN_RIVALS:
            rank = round(len(look) * _RIVAL_SHARE)
            rivals = np.partition([best for _, best in look], -rank, axis=0)[-rank]
        points, worth = glimpse.points * np.array(stretch, np.float32), glimpse.weights / len(glimpse.looks)
        leads = (Pairs(p.query + rows.start, p.reference, p.weights - rivals[p.query]) for p, _ in look)
        by_look.append([_weigh(p, points, worth, w.points) for p, w in zip(leads, windows, strict=True)])
    return [Pairs(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*by_look, strict=True)]


def _mutual_pairs(similarity: Floats, settings: VerifySettings) -> tuple[Pairs, Floats]:
    """Return the mutual nearest neighbours of (references, queries), and each query's best similarity."""
    nearest, best = similarity.argmax(1), similarity.max(0, initial=-1)
    closeness = similarity[np.arange(len(nearest)), nearest]
    rows = np.flatnonzero((closeness >= best[nearest]) & (closeness > settings.min_similarity))
    return Pairs(nearest[rows], rows, closeness[rows]), best


def _weigh(pairs: Pairs, query_points: Floats, worth: Floats, reference_points: Floats) -> Pairs:
    """Value a pair by its lead over its rivals, and by how many pairs nearby moved the same way."""
    lead = pairs.weights
    here, there = (
        np.ascontiguousarray(points).view(np.complex64)
        for points in (query_points[pairs.query], reference_points[pairs.reference])
    )
    telling, shift = np.flatnonzero(lead > 0), there - here
    apart = np.abs(there[telling] - there.T)
    agree = (apart < _NEIGHBOURHOOD_PX) & (np.abs(shift[telling] - shift.T) < _SLACK_PX + _STRETCH * apart)
    query = pairs.query[telling]
    weights = lead[telling] * worth[query] * np.sqrt(agree.sum(1, dtype=np.float32) - 1)
    return Pairs(query, pairs.reference[telling], weights)
