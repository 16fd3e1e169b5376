"""Finding the reference views that are worth verifying."""

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.index_build.index import Index
from streetloc.query.photo import Glimpse


def shortlist(index: Index, glimpse: Glimpse, count: int, allowed: Mask | None) -> tuple[Ints, Floats]:
    """Return up to `count` view numbers and their scores, best first."""
    settings = index.recipe.search
    if settings.kind == "votes":
        return _count_votes(index.lists.search(glimpse.descriptors, settings.neighbours, allowed)[1], count)
    similarities, views = index.lists.search(np.asarray(glimpse.pooled)[None], count, allowed)
    return views[views >= 0], similarities[views >= 0]


def _count_votes(neighbours: Ints, count: int) -> tuple[Ints, Floats]:
    """Give a view one vote from each feature that has a neighbour in it."""
    ordered = np.sort(neighbours, axis=1)
    views, votes = np.unique(ordered[np.diff(ordered, axis=1, prepend=-1) > 0], return_counts=True)
    best = np.argsort(-votes, kind="stable")[:count]
    return views[best], votes[best].astype(np.float32)
