"""Scoring an archive: each labelled image is a query among all the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from streetloc.archive import measures
from streetloc.archive.space import Space
from streetloc.archive.stored import StoredArchive
from streetloc.arrays import Ints
from streetloc.errors import InputError
from streetloc.progress import Progress, silent
from streetloc.sources.tables.labels import read_labels
from streetloc.workers import ordered_map

MAX_QUERIES = 5000
_CUTOFFS = (1, 5, 10, 50, 100)


@dataclass(frozen=True)
class ArchiveEvaluation:
    """Means over the queries, from 0 to 1. Images are relevant when they share a label.

    `precision_recall` is for recalls of 0, 0.1, ... 1. `multi_label` is None where the labels are classes.
    """

    images: int
    queries: int
    labels: int
    anmrr: float
    map: float
    precision_at: dict[int, float]
    precision_recall: list[float]
    recall_at: dict[int, float]
    recall_at_top_1_percent: float
    multi_label: dict[str, float] | None


def evaluate_archive(
    archive: Path | str, *, labels: Path | str | None = None, top: int = 10, progress: Progress = silent
) -> ArchiveEvaluation:
    """Score by class folders or a table of `labels`. The multi-label measures take the `top` images."""
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}")
    stored = StoredArchive.read(Path(archive))
    truth = read_labels([item.id for item in stored.items], labels)
    space, carried, labelled = Space(stored.arrays), truth.carried, np.asarray(truth.carried.any(1))
    answerable = np.flatnonzero(carried[:, carried.sum(0) > 1].any(1))
    if not len(answerable):
        raise InputError("no two images share a label")
    queries = np.random.default_rng(0).permutation(answerable)[:MAX_QUERIES]

    def score(query: Ints) -> dict[str, Any]:
        [order] = space.rank(space.expand(space.vectors(query[None])), len(carried))[1]
        order = order[labelled[order] & (order != query)]
        relevant = np.asarray(carried[:, carried[query]].any(1))[order]
        return {
            "anmrr": measures.nmrr(relevant),
            "map": measures.average_precision(relevant),
            "precision_at": {count: measures.precision_at(relevant, count) for count in _CUTOFFS},
            "precision_recall": measures.interpolated_precision(relevant),
            "recall_at": {count: measures.recall_at(relevant, count) for count in _CUTOFFS},
            "recall_at_top_1_percent": measures.recall_at_top(relevant, 1),
            "multi_label": measures.multi_label(carried[query], carried[order[:top]]),
        }

    means = measures.mean_of(list(progress(ordered_map(score, queries), "Searching", len(queries))))
    means["multi_label"] = None if truth.single else means["multi_label"]
    return ArchiveEvaluation(int(labelled.sum()), len(queries), len(truth.names), **means)
