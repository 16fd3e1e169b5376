"""The retrieval measures of Zhou et al. (2023), each for one query.

`relevant` says, in ranked order, which of all the other images are right. At least one is.
"""

import math
from typing import Any

import numpy as np

from streetloc.arrays import Floats, Mask


def nmrr(relevant: Mask) -> float:
    """Return the normalized modified retrieval rank: 0 is perfect, and 1 finds nothing in time."""
    ranks = np.flatnonzero(relevant) + 1
    limit, ideal = 2 * len(ranks), (1 + len(ranks)) / 2
    return float((np.where(ranks <= limit, ranks, 1.25 * limit).mean() - ideal) / (1.25 * limit - ideal))


def average_precision(relevant: Mask) -> float:
    """Return the mean of the precision at each relevant image."""
    return float(_precisions(relevant).mean())


def precision_at(relevant: Mask, count: int) -> float:
    """Return the share of the first `count` that are relevant."""
    return float(relevant[:count].mean())


def interpolated_precision(relevant: Mask) -> Floats:
    """Return the highest precision at or beyond each recall of 0, 0.1, ... 1."""
    best = np.maximum.accumulate(_precisions(relevant)[::-1])[::-1]
    needed = -(-np.arange(11) * len(best) // 10)
    return np.asarray(best[np.maximum(needed, 1) - 1])


def recall_at(relevant: Mask, count: int) -> float:
    """Return 1 if any of the first `count` is relevant."""
    return float(relevant[:count].any())


def recall_at_top(relevant: Mask, percent: int) -> float:
    """Return `recall_at` a percentage of the images, rounded up."""
    return recall_at(relevant, math.ceil(len(relevant) * percent / 100))


def multi_label(query: Mask, retrieved: Mask) -> dict[str, float]:
    """Compare a query's labels, (labels,), with those of each retrieved image, (images, labels)."""
    shared, own, theirs = (query & retrieved).sum(1), query.sum(), retrieved.sum(1)
    shares = {
        "accuracy": shared / (own + theirs - shared),
        "precision": shared / theirs,
        "recall": shared / own,
        "f1": 2 * shared / (own + theirs),
        "hamming_loss": (query ^ retrieved).mean(1),
    }
    return {name: float(values.mean()) for name, values in shares.items()}


def mean_of(rows: list[Any]) -> Any:
    """Average the queries' measures, which may be nested in dictionaries, to four decimals."""
    if isinstance(rows[0], dict):
        return {name: mean_of([row[name] for row in rows]) for name in rows[0]}
    return np.mean(rows, 0).round(4).tolist()


def _precisions(relevant: Mask) -> Floats:
    ranks = np.flatnonzero(relevant) + 1
    return np.asarray(np.arange(1, len(ranks) + 1) / ranks)
