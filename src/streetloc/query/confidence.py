"""The chance that an answer is within 25 m, and the status that follows from it."""

import numpy as np

from streetloc.arrays import Floats
from streetloc.geodesy import distance_m
from streetloc.index_build.index import Index
from streetloc.query.pose import Pose
from streetloc.query.ranking import Ranked
from streetloc.query.results import Status

RIGHT_WITHIN_M = 25
_RIVAL_BEYOND_M = 50


def signs(index: Index, ranking: list[Ranked], pose: Pose) -> Floats:
    """Return the measurements that confidence is made from."""
    apart = distance_m(pose.lat, pose.lon, *index.lat_lon[[ranked.picture for ranked in ranking]].T)
    evidence = np.array([ranked.evidence for ranked in ranking])
    rival = evidence[apart > _RIVAL_BEYOND_M].max(initial=0)
    return np.array([1, np.log(evidence[0] + 0.5), np.log(rival + 0.5)])


def confidence(measured: Floats) -> float:
    """Return the chance of being right."""
    return float(1 / (1 + np.exp(-measured @ [-2, 3, -2.5])))


def status(chance: float) -> Status:
    """Name a chance."""
    return "located" if chance >= 0.85 else "uncertain" if chance >= 0.1 else "no_match"
