"""Merging the evidence of views and regions into one ranking of reference pictures, without the answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats
from streetloc.configs.settings import VerifySettings
from streetloc.features.local import padded
from streetloc.geodesy import to_xyz
from streetloc.query.verification import Match

_PLACE_M = 22
_LEADERS = 25


@dataclass(frozen=True, slots=True)
class Ranked:
    """A reference picture's score, its evidence, and its best match with each query window, best first.

    After a second look, each row of `keypoints` holds a pair's x and y in the photo, then in the best window.
    """

    picture: int
    score: float
    evidence: float
    matches: list[Match]
    keypoints: Floats | None = None

    @property
    def keypoint_count(self) -> int:
        """How many pairs a second look found, or 0 if there was none."""
        return 0 if self.keypoints is None else len(self.keypoints)


def rank(
    matches_by_window: Sequence[Sequence[Match]], lat_lon: Floats, settings: VerifySettings
) -> list[Ranked]:
    """Rank distinct pictures. Scores are in standard deviations of the shortlist."""
    found: dict[int, list[tuple[float, float, Match]]] = {}
    for matches in filter(None, matches_by_window):
        by_feature = padded([match.evidence(settings) for match in matches])
        evidence, similarity = by_feature.sum(1), np.array([match.similarity for match in matches])
        scores = _standardize(np.sqrt(evidence)) + settings.shortlist_weight * _standardize(similarity)
        if settings.place_weight:
            places = to_xyz(*lat_lon[[match.window.picture for match in matches]].T)
            scores += settings.place_weight * _standardize(_place_evidence(by_feature, places, scores))
        best = {matches[n].window.picture: n for n in np.argsort(-scores, kind="stable")[::-1]}
        for picture, n in best.items():
            found.setdefault(picture, []).append((float(scores[n]), float(evidence[n]), matches[n]))
    ranking = []
    for picture, parts in found.items():
        parts.sort(key=lambda part: -part[0])
        # A panorama's other windows can only add: being absent from their shortlists counts as average.
        score = parts[0][0] + sum(max(part[0], 0) for part in parts[1:])
        ranking.append(Ranked(picture, score, sum(part[1] for part in parts), [part[2] for part in parts]))
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.matches[0].similarity, ranked.picture))


def _place_evidence(by_feature: Floats, places: Floats, scores: Floats) -> Floats:
    """Let each feature take its best pair among the leading views nearby, which each see part of the photo."""
    pooled = by_feature.copy()
    for leader in np.argsort(-scores)[:_LEADERS]:
        near = np.linalg.norm(places - places[leader], axis=1) < _PLACE_M
        pooled[near] = np.maximum(pooled[near], by_feature[leader])
    return np.asarray(pooled.sum(1))


def _standardize(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() + 1e-9))


def rank_by_region(ranking: Sequence[Ranked], grid: int) -> list[list[int]]:
    """Rank the pictures once for each region, by that region's inliers alone."""
    weights = np.zeros((len(ranking), grid**2))
    for row, ranked in enumerate(ranking):
        for match in ranked.matches:
            weights[row] += np.bincount(match.ransac.regions, match.weights * match.ransac.regional, grid**2)
    return [[ranking[n].picture for n in np.argsort(-column, kind="stable")] for column in weights.T]
