"""Absolute evidence that two pictures show one place: it depends on that pair alone, never on the shortlist."""

import numpy as np

from streetloc.arrays import Floats
from streetloc.features.reduction import unit
from streetloc.index_build.index import Index
from streetloc.query.matching import count_agreeing, distances, mutual_pairs
from streetloc.query.verification import Match

# Adjacent patches overlap in what they see, so a second nearest neighbour must lie farther off than this.
_ADJACENT_PX = 30
_MAX_RATIO = 0.95
# The mean similarity of a few pairs is shrunk towards zero by this much weight.
_PRIOR_WEIGHT = 10
_SIMILARITY_WEIGHT = 7


def match_strength(index: Index, match: Match, *, panorama: bool) -> float:
    """Combine the pairs' margins in Lowe's ratio test with their mean similarity.

    A pair counts by how static it is, and by how many pairs nearby moved the same way. A `panorama` stores fewer
    features than a photo does, so the margins of two scales add up there.
    """
    query, window = match.query, match.window
    decoded = index.holder(window.picture).encoder.decode(window.codes, len(window.points))
    similarity = unit(decoded) @ query.descriptors.T
    if not similarity.size:
        return 0
    by_scale = [
        _measure(
            similarity[:, rows], query.points[rows] * np.array(scale, "f"), window.points, query.weights[rows]
        )
        for rows, scale in query.scales
    ]
    margins, means = zip(*sorted(by_scale, reverse=True)[: 2 if panorama else 1], strict=True)
    # Quantizing shortens a unit vector, and lowers its similarities by the same factor.
    fidelity = np.linalg.norm(decoded, axis=1).mean()
    return float(np.log1p(10 * sum(margins)) + _SIMILARITY_WEIGHT * means[0] / fidelity)


def _measure(
    similarity: Floats, query_points: Floats, reference_points: Floats, static: Floats
) -> tuple[float, float]:
    """Return the sum of margins and the mean similarity. `similarity` is (reference features, query features)."""
    if not similarity.size:
        return 0, 0
    own, theirs, nearest = mutual_pairs(similarity, -1)[0]
    here, there = query_points[own], reference_points[theirs]
    elsewhere = distances(there, reference_points) > _ADJACENT_PX
    second = np.where(elsewhere, similarity[:, own].T, -1).max(1, initial=-1)
    margins = np.maximum(_MAX_RATIO - np.sqrt((1.001 - nearest) / (1.001 - second)), 0)
    weights = static[own] * np.sqrt(count_agreeing(here, there))
    return float(weights @ margins), float(weights @ nearest / (weights.sum() + _PRIOR_WEIGHT))
