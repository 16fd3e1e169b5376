"""The matchers, which pair a query's features with those of each shortlisted view."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from streetloc.arrays import Floats, Ints, Mask, spans
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Window
from streetloc.query.photo import QueryFeatures, Scale
from streetloc.query.shortlist import Hit

# A pair's similarity is compared with what the same feature reaches in this top share of the shortlist.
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
    columns = [np.ascontiguousarray(query.descriptors[rows].T) for rows, _ in query.scales]
    found, points = [], []
    for _, window, descriptors in references:
        found.append([mutual_pairs(descriptors @ own, settings.min_similarity) for own in columns])
        points.append(window.points)
    if not found:
        return []
    by_scale = [
        _weigh(query, rows, scale, mutual, points)
        for (rows, scale), mutual in zip(query.scales, zip(*found, strict=True), strict=True)
    ]
    owners, *pairs = map(np.concatenate, zip(*by_scale, strict=True))
    order, ends = owners.argsort(kind="stable"), np.bincount(owners, minlength=len(found)).cumsum().tolist()
    own, theirs, weights = (column[order] for column in pairs)
    return [Pairs(own[part], theirs[part], weights[part]) for part in starmap(slice, pairwise([0, *ends]))]


MATCHERS: dict[str, Callable[[QueryFeatures, Iterable[Reference], VerifySettings], list[Pairs]]] = {
    "mutual": match_mutual,
    "distinctive": match_distinctive,
}
"""The choices for a recipe's `verify.matcher`."""


def mutual_pairs(similarity: Floats, min_similarity: float) -> tuple[Pairs, Floats]:
    """Return the mutual nearest neighbours of (references, queries), and each query's best similarity."""
    nearest, best = similarity.argmax(1), similarity.max(0, initial=-1)
    closeness = similarity[np.arange(len(nearest)), nearest]
    [rows] = ((closeness >= best[nearest]) & (closeness > min_similarity)).nonzero()
    return Pairs(nearest[rows], rows, closeness[rows]), best


def count_agreeing(
    here: Floats, there: Floats, slack_px: float = _SLACK_PX, stretch: float = _STRETCH
) -> Floats:
    """For each pair of points, count the other pairs nearby that moved the same way.

    Two shifts may differ by `slack_px`, which by default suits patches, and by `stretch` times their distance.
    """
    agree = _agree(distances(there, there), distances(there - here, there - here), slack_px, stretch)
    return np.asarray(agree.sum(1, dtype=np.float32) - 1)


def distances(these: Floats, those: Floats) -> Floats:
    """Return the distance between each of two sets of float32 points, (n, 2) and (m, 2)."""
    return np.asarray(np.abs(_complex(these)[:, None] - _complex(those)))


def _complex(points: Floats) -> Floats:
    return np.asarray(np.ascontiguousarray(points).view(np.complex64)[:, 0])


def _agree(apart: Floats, differing: Floats, slack_px: float = _SLACK_PX, stretch: float = _STRETCH) -> Mask:
    return (apart < _NEIGHBOURHOOD_PX) & (differing < slack_px + stretch * apart)


def _weigh(
    query: QueryFeatures,
    rows: slice,
    scale: Scale,
    mutual: Sequence[tuple[Pairs, Floats]],
    points: Sequence[Floats],
) -> tuple[Ints, Ints, Ints, Floats]:
    """Value one scale's pairs by their lead over their rivals, and by how many pairs nearby moved the same way.

    Returns the window's number and the columns of `Pairs`, for the leading pairs of all windows together.
    """
    pairs, best = zip(*mutual, strict=True)
    rivals = np.full(len(best[0]), _CHANCE_SIMILARITY, np.float32)
    if len(best) >= _MIN_RIVALS:
        rank = round(len(best) * _RIVAL_SHARE)
        rivals = np.partition(best, -rank, axis=0)[-rank]
    own, theirs, similarity = map(np.concatenate, zip(*pairs, strict=True))
    counts = np.array([len(one.query) for one in pairs])
    owners, leads, own = np.repeat(np.arange(len(pairs)), counts), similarity - rivals[own], own + rows.start
    there = _complex(np.concatenate(points))[np.cumsum([0, *map(len, points)])[owners] + theirs]
    shift = there - _complex(query.points * np.array(scale, np.float32))[own]
    leading = np.flatnonzero(leads > 0)
    # Each leading pair is compared with every pair of its own window.
    sizes = counts[owners[leading]]
    one, other = np.repeat(leading, sizes), spans(counts.cumsum()[owners[leading]], sizes)
    agree = _agree(np.abs(there[one] - there[other]), np.abs(shift[one] - shift[other]))
    agreeing = np.add.reduceat(agree, sizes.cumsum() - sizes, dtype=np.float32) - 1
    weights = leads[leading] * query.weights[own[leading]] / len(query.scales) * np.sqrt(agreeing)
    return owners[leading], own[leading], theirs[leading], weights
