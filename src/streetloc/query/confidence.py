"""The chance that an answer is within 25 m, and the status that follows from it."""

from collections.abc import Sequence

import numpy as np

from streetloc.arrays import Floats
from streetloc.geodesy import distance_m
from streetloc.query.pose import Pose
from streetloc.query.ranking import Ranked
from streetloc.query.results import Status

RIGHT_WITHIN_M = 25
LOCATED_FROM = 0.9
UNCERTAIN_FROM = 0.1
_RIVAL_BEYOND_M = 50
_CROWDED_FROM_VIEWS = 15_000
_CROWDING = 0.35


def signs(ranking: Sequence[Ranked], lat_lon: Floats, pose: Pose) -> Floats:
    """Return the measurements that confidence is made from. A recipe's `calibration` has a weight for each.

    Leads over rivals elsewhere say much more than the best score does, but only while there are rivals.
    """
    apart = distance_m(pose.lat, pose.lon, *lat_lon[[ranked.picture for ranked in ranking]].T)
    scores, evidence = np.array([(ranked.score, ranked.evidence) for ranked in ranking]).T
    similarity = np.array([ranked.matches[0].similarity for ranked in ranking])
    far, best = apart > _RIVAL_BEYOND_M, ranking[0].matches[0]
    shares = np.exp((scores - scores[0]) / 2)
    astray = shares @ (1 / (1 + np.exp(np.clip((RIGHT_WITHIN_M - apart) / 6, -30, 30)))) / shares.sum()
    return np.array(
        [
            1,
            np.log(evidence[0] + 0.5),
            np.log(evidence[far].max(initial=0) + 0.5),
            np.log(best.ransac.whole.sum() + 2),
            np.arcsinh(10 * similarity[0]),
            np.arcsinh(10 * similarity[far].max(initial=0)),
            np.log(astray + 0.02),
            1 / (1 + far.sum() / 3),
            np.log(pose.spread_m + 3),
        ]
    )


def confidence(measured: Floats, calibration: Sequence[float], views: int) -> float:
    """Return the chance of being right, after a search of so many views.

    In a large index, strangers crowd a place's own neighbours off the shortlist, which flatters its signs.
    """
    odds = measured @ np.array(calibration) - _CROWDING * np.log(max(views / _CROWDED_FROM_VIEWS, 1))
    return float(1 / (1 + np.exp(-np.clip(odds, -30, 30))))


def status(chance: float) -> Status:
    """Name a chance."""
    return "located" if chance >= LOCATED_FROM else "uncertain" if chance >= UNCERTAIN_FROM else "no_match"
