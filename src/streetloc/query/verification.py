"""Scoring each shortlisted view against a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.configs.settings import VerifySettings
from streetloc.features.reduction import unit
from streetloc.index_build.index import Index, Window
from streetloc.query.matching import MATCHERS, Reference
from streetloc.query.photo import QueryFeatures
from streetloc.query.regions import RegionInliers, verify_regions
from streetloc.query.shortlist import Hit


@dataclass(frozen=True, slots=True)
class Match:
    """Evidence that `query` and `window` show one place. Pair i is `features[i]`, `reference_points[i]`."""

    query: QueryFeatures
    view: int
    window: Window
    similarity: float
    features: Ints
    reference_points: Floats
    weights: Floats
    ransac: RegionInliers

    @property
    def query_points(self) -> Floats:
        """Where the paired features lie in the query."""
        return self.query.points[self.features]

    @property
    def inliers(self) -> Mask:
        """The pairs that some map explains."""
        return self.ransac.whole | self.ransac.regional

    @property
    def pair_weights(self) -> Floats:
        """What each pair counts for in a geometric fit."""
        return np.asarray(np.sqrt(self.weights) * (0.1 + self.inliers))

    def evidence(self, settings: VerifySettings) -> Floats:
        """Return what each feature of the query adds: its pair's weight, less for each test that it failed."""
        passed = (self.ransac.whole.astype(np.float32) + self.ransac.regional) / 2
        worth = self.weights * (settings.outlier_weight + (1 - settings.outlier_weight) * passed)
        return np.asarray(np.bincount(self.features, worth, len(self.query.points)), float)


def match(index: Index, query: QueryFeatures, hits: Sequence[Hit], settings: VerifySettings) -> list[Match]:
    """Match a shortlist's features. No pair is an inlier yet."""
    found = [(hit, index.window(hit.view)) for hit in hits]
    references = (Reference(hit, w, unit(index.encoder.decode(w.codes, len(w.points)))) for hit, w in found)
    paired = MATCHERS[settings.matcher](query, references, settings)
    return [
        Match(query, hit.view, w, hit.score, own, w.points[theirs], weights, RegionInliers.untested(len(own)))
        for (hit, w), (own, theirs, weights) in zip(found, paired, strict=True)
    ]


def verify(matches: Sequence[Match], settings: VerifySettings, area: Mask | None = None) -> list[Match]:
    """Run RANSAC on the matches whose pairs weigh most, inside and outside the `area` alike."""
    verified = list(matches)
    order = np.argsort([-one.weights.sum() for one in matches], kind="stable")
    inside = np.array([area is None or area[matches[number].view] for number in order], bool)
    for number in [*order[inside][: settings.verified], *order[~inside][: settings.verified]]:
        one = matches[number]
        ransac = verify_regions(one.query_points, one.reference_points, one.query.camera, settings)
        verified[number] = replace(one, ransac=ransac)
    return verified
