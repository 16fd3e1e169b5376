"""Joint evidence for photos taken one after another: a hidden Markov chain over reference pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streetloc.arrays import Floats, Ints
from streetloc.geodesy import to_xyz
from streetloc.query.ranking import Ranked

_NEIGHBOURS = 2
_BORROWED = 25
# Consecutive photos look alike and err alike, so each counts for less than it would alone.
_EVIDENCE_WORTH = 0.7
_STEP_M = 18
_JUMP = 1e-3
_SAME_PLACE_M = 40


def rank_together(rankings: Sequence[Sequence[Ranked]], lat_lon: Floats) -> list[list[Ranked]]:
    """Reorder each photo's candidates by how well they fit a path through the others'.

    A photo with no candidates is passed over. Evidence becomes the mean of the neighbours' at the same place.
    """
    present = [ranking for ranking in rankings if ranking]
    around = [present[max(n - _NEIGHBOURS, 0) : n + _NEIGHBOURS + 1] for n in range(len(present))]
    # A photo of a passing bus has no right candidate of its own, so the path may cross its neighbours'.
    states = [_states(own, others) for own, others in zip(present, around, strict=True)]
    places = [to_xyz(*lat_lon[pictures].T) for pictures, _ in states]
    scores = [own * _EVIDENCE_WORTH for _, own in states]
    forward, backward = _messages(places, scores), _messages(places[::-1], scores[::-1])[::-1]
    joined = []
    for n, ranking in enumerate(present):
        joint = (scores[n] + forward[n] + backward[n])[: len(ranking)] / _EVIDENCE_WORTH
        evidence = np.mean(
            [_evidence_near(places[n][: len(ranking)], other, lat_lon) for other in around[n]], 0
        )
        rescored = (
            replace(r, score=s, evidence=e)
            for r, s, e in zip(ranking, joint.tolist(), evidence.tolist(), strict=True)
        )
        joined.append(sorted(rescored, key=lambda ranked: -ranked.score))
    results = iter(joined)
    return [next(results) if ranking else [] for ranking in rankings]


def _states(own: Sequence[Ranked], others: Sequence[Sequence[Ranked]]) -> tuple[Ints, Floats]:
    """Return the pictures that a photo may be at, its own candidates first, and its score for each."""
    scores = {ranked.picture: ranked.score for ranked in own}
    floor = min(scores.values())
    for ranking in others:
        for ranked in ranking[:_BORROWED]:
            scores.setdefault(ranked.picture, floor)
    return np.array(list(scores)), np.array(list(scores.values()))


def _messages(places: Sequence[Floats], scores: Sequence[Floats]) -> list[Floats]:
    """Return, for each photo's states, the log odds that the photos before it give them."""
    messages: list[Floats] = [np.zeros(len(scores[0]))]
    for n in range(1, len(scores)):
        before = scores[n - 1] + messages[-1]
        belief = np.exp(before - before.max())
        steps = (1 + (_apart(places[n], places[n - 1]) / _STEP_M) ** 2) ** -2
        messages.append(np.log1p(steps @ (belief / belief.sum()) / _JUMP))
    return messages


def _evidence_near(places: Floats, ranking: Sequence[Ranked], lat_lon: Floats) -> Floats:
    near = _apart(places, to_xyz(*lat_lon[[ranked.picture for ranked in ranking]].T)) < _SAME_PLACE_M
    return np.asarray((near * [ranked.evidence for ranked in ranking]).max(1))


def _apart(these: Floats, those: Floats) -> Floats:
    return np.asarray(np.linalg.norm(these[:, None] - those, axis=2))
