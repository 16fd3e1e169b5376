"""Scoring each shortlisted view against a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Index, Window
from streetloc.query.matching import match_features
from streetloc.query.photo import Glimpse
from streetloc.query.regions import Verdict, verify_regions


@dataclass(frozen=True, slots=True)
class Match:
    """The evidence that `glimpse` and `window` show one place. Row i of both point arrays is one pair."""

    glimpse: Glimpse
    window: Window
    similarity: float
    query_points: Floats
    reference_points: Floats
    weights: Floats
    verdict: Verdict

    @property
    def inliers(self) -> Mask:
        """The pairs that some map explains."""
        return self.verdict.whole | self.verdict.regional

    def evidence(self, settings: VerifySettings) -> float:
        """Add up the pairs' weights, each in full if it passes both tests and in part if it passes one."""
        passed = (self.verdict.whole.astype(np.float32) + self.verdict.regional) / 2
        return float(self.weights @ np.maximum(passed, settings.outlier_weight))


def pair_up(
    index: Index, glimpse: Glimpse, views: Ints, scores: Floats, settings: VerifySettings
) -> list[Match]:
    """Match a shortlist's features. No pair is an inlier yet."""
    windows = [index.window(view) for view in views.tolist() if len(glimpse.points)]
    paired = match_features(glimpse, windows, index.encoder.local_codes, settings)
    return [
        Match(
            glimpse,
            window,
            score,
            glimpse.points[p.query],
            window.points[p.reference],
            p.weights,
            Verdict.untested(len(p.query)),
        )
        for window, score, p in zip(windows, scores.tolist(), paired, strict=False)
    ]


def verify(matches: Sequence[Match], settings: VerifySettings) -> list[Match]:
    """Run RANSAC on the matches whose pairs weigh most."""
    verified = list(matches)
    for number in np.argsort([-match.weights.sum() for match in matches], kind="stable")[: settings.verified]:
        match = matches[number]
        verdict = verify_regions(match.query_points, match.reference_points, match.glimpse.camera, settings)
        verified[number] = replace(match, verdict=verdict)
    return verified
