"""Scoring each shortlisted view against a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Index, Window
from streetloc.query.matching import match_distinctive, match_voters
from streetloc.query.photo import Glimpse
from streetloc.query.regions import Verdict, verify_regions
from streetloc.query.shortlist import Hit


@dataclass(frozen=True, slots=True)
class Match:
    """Evidence that `glimpse` and `window` show one place. Pair i is `features[i]`, `reference_points[i]`."""

    glimpse: Glimpse
    window: Window
    similarity: float
    features: Ints
    reference_points: Floats
    weights: Floats
    verdict: Verdict

    @property
    def query_points(self) -> Floats:
        """Where the paired features lie in the glimpse."""
        return self.glimpse.points[self.features]

    @property
    def inliers(self) -> Mask:
        """The pairs that some map explains."""
        return self.verdict.whole | self.verdict.regional

    def evidence(self, settings: VerifySettings) -> Floats:
        """Return what each feature of the glimpse adds: its pair's weight, less for each test that it failed."""
        passed = (self.verdict.whole.astype(np.float32) + self.verdict.regional) / 2
        worth = self.weights * (settings.outlier_weight + (1 - settings.outlier_weight) * passed)
        return np.asarray(np.bincount(self.features, worth, len(self.glimpse.points)), float)


def pair_up(index: Index, glimpse: Glimpse, hits: Sequence[Hit], settings: VerifySettings) -> list[Match]:
    """Match a shortlist's features. No pair is an inlier yet."""
    windows = [index.window(hit.view) for hit in hits]
    references = (index.encoder.decode(window.codes, len(window.points)) for window in windows)
    if index.recipe.search.kind == "votes":
        paired = [match_voters(glimpse, np.asarray(hit.voters), next(references), settings) for hit in hits]
    else:
        paired = match_distinctive(glimpse, windows, references, settings)
    return [
        Match(
            glimpse,
            window,
            hit.score,
            pairs.query,
            window.points[pairs.reference],
            pairs.weights,
            Verdict.untested(len(pairs.query)),
        )
        for window, hit, pairs in zip(windows, hits, paired, strict=True)
    ]


def verify(matches: Sequence[Match], settings: VerifySettings) -> list[Match]:
    """Run RANSAC on the matches whose pairs weigh most."""
    verified = list(matches)
    for number in np.argsort([-match.weights.sum() for match in matches], kind="stable")[: settings.verified]:
        match = matches[number]
        verdict = verify_regions(match.query_points, match.reference_points, match.glimpse.camera, settings)
        verified[number] = replace(match, verdict=verdict)
    return verified
