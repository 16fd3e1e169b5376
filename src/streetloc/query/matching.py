"""Pairing a query's features with those of each shortlisted view."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class Pairs:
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
    found = [_mutual_pairs(descriptors @ transposed, settings) for descriptors in references]
    rivals = np.full(len(glimpse.descriptors), _CHANCE_SIMILARITY, np.float32)
    if len(found) >= _MIN_RIVALS:
        rank = round(len(found) * _RIVAL_SHARE)
        rivals = np.partition([best for _, best in found], -rank, axis=0)[-rank]
    return [_weigh(pairs, rivals, glimpse, window) for (pairs, _), window in zip(found, windows, strict=True)]


def _mutual_pairs(similarity: Floats, settings: VerifySettings) -> tuple[Pairs, Floats]:
    """Return the mutual nearest neighbours of (references, queries), and each query's best similarity."""
    nearest, best = similarity.argmax(1), similarity.max(0, initial=-1)
    closeness = similarity[np.arange(len(nearest)), nearest]
    rows = np.flatnonzero((closeness >= best[nearest]) & (closeness > settings.min_similarity))
    return Pairs(nearest[rows], rows, closeness[rows]), best


def _weigh(pairs: Pairs, rivals: Floats, glimpse: Glimpse, window: Window) -> Pairs:
    """Value a pair by how far it beats its rivals, and by how many pairs nearby moved the same way."""
    lead = pairs.weights - rivals[pairs.query]
    here, there = (
        np.ascontiguousarray(points).view(np.complex64)
        for points in (glimpse.points[pairs.query], window.points[pairs.reference])
    )
    telling, shift = np.flatnonzero(lead > 0), there - here
    apart = np.abs(there[telling] - there.T)
    agree = (apart < _NEIGHBOURHOOD_PX) & (np.abs(shift[telling] - shift.T) < _SLACK_PX + _STRETCH * apart)
    query = pairs.query[telling]
    weights = lead[telling] * glimpse.weights[query] * np.sqrt(agree.sum(1, dtype=np.float32) - 1)
    return Pairs(query, pairs.reference[telling], weights)
