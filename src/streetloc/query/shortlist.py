"""Finding the reference views that are worth verifying."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Ints, Mask
from streetloc.index_build.index import Index
from streetloc.query.photo import QueryFeatures


@dataclass(frozen=True, slots=True)
class Hit:
    """A view on the shortlist. `voters` are the query features that found it, where features vote."""

    view: int
    score: float
    voters: Ints | None = None


def shortlist(index: Index, query: QueryFeatures, count: int, allowed: Mask | None) -> list[Hit]:
    """Return up to `count` views, best first."""
    settings = index.recipe.search
    if not len(query.points):
        return []
    if settings.kind == "votes":
        return count_votes(index.lists.search(query.descriptors, settings.neighbours, allowed)[1], count)
    [scores], [views] = index.lists.search(np.asarray(query.pooled)[None], count, allowed)
    return [
        Hit(view, score) for view, score in zip(views.tolist(), scores.tolist(), strict=True) if view >= 0
    ]


def count_votes(neighbours: Ints, count: int) -> list[Hit]:
    """Give a view one vote from each feature that has a neighbour in it. `neighbours` is padded with -1."""
    features = len(neighbours)
    ballots = np.unique(neighbours * features + np.arange(features)[:, None])
    voted, voters = np.divmod(ballots[ballots >= 0], features)
    views, starts, votes = np.unique(voted, return_index=True, return_counts=True)
    best = np.argsort(-votes, kind="stable")[:count]
    return [Hit(int(views[n]), float(votes[n]), voters[starts[n] : starts[n] + votes[n]]) for n in best]
