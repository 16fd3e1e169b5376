"""The answers that confidence is fitted to: each photo searched for with and without its place."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Mask
from streetloc.geodesy import distance_m
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Query
from streetloc.pipeline.locate import Estimate, Result, Scope, locate

WRONG_BEYOND_M = 100
KIND_WEIGHTS = {"whole": 1, "absent": 1.7, "few": 0.2}
"""How much each kind of search counts in a fit: of the whole index, without the photo's place, of a few images."""
_FEW_IMAGES = (1, 3, 10, 30)


@dataclass(frozen=True, slots=True)
class Case:
    """An answer's confidence features and its error. `first_pass` is the answer that a second look replaced."""

    kind: str
    features: Mapping[str, float]
    error_m: float
    first_pass: Case | None = None


def to_case(kind: str, result: Result, truth: tuple[float, float]) -> Case:
    """Compare an answer with the photo's true latitude and longitude."""

    def score(estimate: Estimate, first_pass: Case | None = None) -> Case:
        error_m = distance_m(*truth, estimate.pose.lat, estimate.pose.lon) if estimate.pose else np.inf
        return Case(kind, estimate.features, float(error_m), first_pass)

    return score(result.estimate, score(result.first_pass) if result.first_pass else None)


def gather_cases(
    index: Index, query: Query, truth: tuple[float, float], seed: int, usable: Mask | None = None
) -> list[Case]:
    """Search the `usable` pictures: all, all but those of the photo's own place, and a few from elsewhere."""
    random, apart_m = np.random.default_rng(seed), distance_m(*truth, *index.lat_lon.T)
    usable = np.ones(len(apart_m), bool) if usable is None else usable
    elsewhere = usable & (apart_m > 1.5 * WRONG_BEYOND_M)
    searches = {"whole": usable}
    if elsewhere.any():
        around_m = np.where(
            elsewhere, distance_m(*random.choice(index.lat_lon[elsewhere]), *index.lat_lon.T), np.inf
        )
        few = np.isin(np.arange(len(around_m)), around_m.argsort()[: random.choice(_FEW_IMAGES)])
        searches |= {"absent": elsewhere, "few": few & elsewhere}
    scopes = {kind: Scope(searched=pictures[index.picture_of_view]) for kind, pictures in searches.items()}
    return [
        to_case(kind, locate(index, query, index.recipe.verify, own), truth) for kind, own in scopes.items()
    ]
