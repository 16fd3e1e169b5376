"""The chances that an answer names the right place and is within 25 m, and the status that follows.

The first chance is a product of three logistic factors, so that no factor can make up for another: the photo
shows a varied scene, it matches the best reference strongly, and nothing elsewhere matches nearly as well.
Rivals can therefore lower the chance, but their absence proves nothing. A fourth factor gives the second chance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from streetloc.arrays import Floats
from streetloc.features.reduction import unit
from streetloc.geodesy import distance_m, to_xyz
from streetloc.index_build.index import Index
from streetloc.query.pose import Pose
from streetloc.query.ranking import Ranked
from streetloc.query.results import Status
from streetloc.query.second_look import FREE_KEYPOINTS
from streetloc.query.strength import match_strength

RIGHT_WITHIN_M = 25
SAME_PLACE_M = 50
LOCATED_FROM = 0.9
UNCERTAIN_FROM = 0.5
PLACE_FACTORS = {
    "scene": ("variety",),
    "match": ("strength", "keypoints"),
    "rivals": ("evidence_lead", "retrieval_lead", "keypoint_lead"),
}
POSITION_FACTOR = {"position": ("agreement", "regularity")}
"""Each factor's confidence features. Every feature is signed so that more is better."""
MAX_LEAD = 3
_NEIGHBOURS = 8
# With too few rivals to show that a view is commonplace, a match has to be up to this much stronger.
_UNRIVALLED, _ENOUGH_RIVALS = 1.2, 30

Factors = Mapping[str, Mapping[str, float]]
"""For each factor, its `bias` and the weight of each of its features."""
Weights = Mapping[str, Factors]
"""The factors for each of `PASSES`."""
PASSES = ("first_pass", "second_look")


@dataclass(frozen=True, slots=True)
class Confidence:
    """The chance that the place is right, and the lower one that the position is within 25 m of a GNSS fix."""

    place: float = 0.0
    position: float = 0.0

    @property
    def odds(self) -> float:
        """The odds that the place is right."""
        return self.place / (1 - self.place + 1e-9)

    @property
    def status(self) -> Status:
        """What the chance of the place allows an answer to claim."""
        if self.place >= LOCATED_FROM:
            return "located"
        return "uncertain" if self.place >= UNCERTAIN_FROM else "no_match"


def confidence_features(
    index: Index, best: Ranked, ranking: Sequence[Ranked], pose: Pose
) -> dict[str, float]:
    """Measure what speaks for an answer. `ranking` holds all that was found, inside a search area or not."""
    match, panorama = best.matches[0], index.record(best.picture).picture.sphere is not None
    strength, mean = (
        match_strength(index, match, panorama=panorama),
        unit(match.query.raw.astype("f")).mean(0),
    )
    lat_lon = index.lat_lon[[ranked.picture for ranked in ranking]]
    apart_m = distance_m(pose.lat, pose.lon, *lat_lon.T)
    rivals = [ranked for ranked, far in zip(ranking, apart_m > SAME_PLACE_M, strict=True) if far]
    features: dict[str, SupportsFloat] = {
        # Minus the mean cosine between the photo's own features, which is high for sky, text or a bare wall.
        "variety": -10 * mean @ mean,
        "strength": strength - _UNRIVALLED * max(1 - len(rivals) / _ENOUGH_RIVALS, 0),
        "evidence_lead": _lead(np.log([ranked.evidence + 0.5 for ranked in (best, *rivals)])),
        "retrieval_lead": _lead(np.arcsinh([10 * max(r.matches[0].similarity, 0) for r in (best, *rivals)])),
        "agreement": _agreement(np.array([ranked.score for ranked in ranking]), apart_m),
        "regularity": _regularity(lat_lon[apart_m < SAME_PLACE_M][:_NEIGHBOURS]),
    }
    if best.keypoints is not None:
        shared = np.log1p([ranked.keypoint_count / FREE_KEYPOINTS for ranked in (best, *rivals)])
        features |= {"keypoints": shared[0], "keypoint_lead": _lead(shared)}
    return {name: float(value) for name, value in features.items()}


def pass_of(features: Mapping[str, float]) -> str:
    """Name the pass that gave some confidence features."""
    return PASSES["keypoints" in features]


def confidence(features: Mapping[str, float], weights: Weights) -> Confidence:
    """Weigh an answer's confidence features. Without any, there is no chance."""
    if not features:
        return Confidence()
    values, factors = {**features, "bias": 1}, weights[pass_of(features)]
    odds = {
        name: sum(values.get(key, 0) * weight for key, weight in own.items()) for name, own in factors.items()
    }
    place = np.prod([_logistic(odds[name]) for name in PLACE_FACTORS])
    return Confidence(float(place), float(place * _logistic(odds["position"])))


def _lead(values: Floats) -> float:
    """Return how far the first value is ahead of the others."""
    return float(values[0] - values[1:].max(initial=values[0] - MAX_LEAD))


def _agreement(scores: Floats, apart_m: Floats) -> float:
    """Return minus the log of the share of the candidates' scores that lies over 25 m from the answer."""
    shares = np.exp((scores - scores.max()) / 2)
    return float(-np.log(shares @ _logistic((apart_m - RIGHT_WITHIN_M) / 6) / shares.sum() + 0.02))


def _regularity(lat_lon: Floats) -> float:
    """Say how evenly spaced some references are. Noisy GNSS tags bunch together and leave gaps."""
    if len(lat_lon) < 3:
        return 0
    places = to_xyz(*lat_lon.T)
    gaps_m = np.sort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1]
    return float(-np.log(gaps_m.std() / (gaps_m.mean() + 0.5) + 0.05))


def _logistic(odds: Floats | float) -> Floats:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)
