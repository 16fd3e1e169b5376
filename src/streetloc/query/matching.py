"""Pairing a query's features with those of each shortlisted view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, Ints
from streetloc.configs.settings import VerifySettings
from streetloc.features.reduction import unit
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.index import Window
from streetloc.query.photo import Glimpse

# A pair is as telling as it is closer than the same feature's pairs in all but this share of the views.
_RIVAL_SHARE = 0.15
_MIN_RIVALS = 30
# What chance reaches, for an index too small to have rivals.
_CHANCE_SIMILARITY = 0.3
_NEIGHBOURHOOD_PX = 68
_SLACK_PX = 15
_STRETCH = 0.25


@dataclass(frozen=True, slots=True)
class Pairs:
    """Feature numbers in the query and in a reference, and what each pair is worth if geometry confirms it."""

    query: Ints
    reference: Ints
    weights: Floats


def match_features(
    glimpse: Glimpse, windows: Sequence[Window], codebook: Codebook, settings: VerifySettings
) -> list[Pairs]:
    """Return the mutual nearest neighbours in each window."""
    transposed = np.ascontiguousarray(glimpse.descriptors.T)
    found, best = [], []
    for number, window in enumerate(windows):
        # Plain counts say too little to reorder a shortlist, so views that will not be verified go unmatched.
        codes = window.codes[: 0 if settings.matching == "nearest" and number >= settings.verified else None]
        similarity = unit(codebook.decode(codes)) @ transposed
        nearest = similarity.argmax(1)
        closeness = similarity[np.arange(len(nearest)), nearest]
        best.append(similarity.max(0, initial=-1))
        rows = np.flatnonzero((closeness >= best[-1][nearest]) & (closeness > settings.min_similarity))
        found.append(Pairs(nearest[rows], rows, closeness[rows]))
    if settings.matching == "nearest":
        return [Pairs(pairs.query, pairs.reference, np.ones_like(pairs.weights)) for pairs in found]
    rivals = np.full(len(glimpse.descriptors), _CHANCE_SIMILARITY, np.float32)
    if len(best) >= _MIN_RIVALS:
        rank = round(len(best) * _RIVAL_SHARE)
        rivals = np.partition(best, -rank, axis=0)[-rank]
    return [_weigh(pairs, rivals, glimpse, window) for pairs, window in zip(found, windows, strict=True)]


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
