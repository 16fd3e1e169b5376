"""Turning the outcome of each photo into one index's figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from streetloc.arrays import Floats
from streetloc.evaluation import measures
from streetloc.evaluation.rows import truth_cells
from streetloc.query.results import Location
from streetloc.sources.record import Record


@dataclass(frozen=True, slots=True)
class Outcome:
    """One photo's answer beside the truth. Errors are those of the best guess, whatever its status."""

    truth: Record
    location: Location
    answerable: bool
    rank: float
    oracle_rank: float
    error_m: float
    tag_error_m: float
    heading_error_deg: float
    seconds: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """One index's figures; shares are in percent. See the manual's page on evaluation for each one."""

    index: str
    recipe: str
    regions: int
    radius_m: float
    quick: bool
    queries: int
    unanswerable: int
    skipped: int
    duplicates: int
    recall: dict[int, float]
    recall_of_all: dict[int, float]
    recall_at_1_interval: tuple[float, float] | None
    oracle_recall: dict[int, float]
    median_error_m: float | None
    median_tag_error_m: float | None
    median_heading_error_deg: float | None
    located: float
    located_precision: float | None
    precision_by_coverage: dict[int, float]
    calibration_error: float
    stage_ms: dict[str, float]
    shard_bytes: int
    features: int
    filter_rate: float | None
    outcomes: list[Outcome] = field(repr=False)
    protocol: str = "all"
    missing_references: int = 0

    def rows(self) -> Iterator[dict[str, object]]:
        """Yield a row for each photo. What is unknown is None."""
        for outcome in self.outcomes:
            found, best = outcome.location, next(iter(outcome.location.candidates), None)
            errors = {
                name: getattr(outcome, name) for name in ("error_m", "tag_error_m", "heading_error_deg")
            }
            yield {
                **truth_cells(outcome.truth, answerable=outcome.answerable, rank=outcome.rank),
                **{name: getattr(found, name) for name in ("status", "confidence", "lat", "lon", "heading")},
                **{name: round(value, 2) if np.isfinite(value) else None for name, value in errors.items()},
                "match_id": best and best.id,
                "match_path": best and best.path,
                "ms": round(1000 * sum(outcome.seconds.values()), 1),
                "regions": self.regions,
                "method": self.index,
            }

    def to_dict(self) -> dict[str, object]:
        """Return the object that `--format json` prints: everything but the outcomes."""
        return {part.name: getattr(self, part.name) for part in fields(self) if part.name != "outcomes"}


def figures(outcomes: Sequence[Outcome], radius_m: float) -> dict[str, object]:
    """Compute the fields of an `Evaluation` that depend on outcomes alone."""

    def column(name: str) -> Floats:
        return np.array([getattr(outcome, name) for outcome in outcomes])

    answerable, ranks = column("answerable").astype(bool), column("rank")
    streets = measures.group_streets(*np.array([(o.truth.lat, o.truth.lon) for o in outcomes]).T)
    right = column("error_m") <= radius_m
    located = np.array([outcome.location.status == "located" for outcome in outcomes])
    confidence = np.array([outcome.location.confidence for outcome in outcomes], float)
    stages = dict.fromkeys(stage for outcome in outcomes for stage in outcome.seconds)
    return {
        "queries": len(outcomes),
        "unanswerable": int((~answerable).sum()),
        "recall": measures.recall_curve(ranks[answerable]),
        "recall_of_all": measures.recall_curve(ranks),
        "recall_at_1_interval": measures.street_interval(ranks[answerable] == 1, streets[answerable]),
        "oracle_recall": measures.recall_curve(column("oracle_rank")[answerable]),
        "median_error_m": _median(column("error_m")[answerable]),
        "median_tag_error_m": _median(column("tag_error_m")[answerable]),
        "median_heading_error_deg": _median(column("heading_error_deg")[answerable]),
        "located": round(100 * float(located.mean()), 1),
        "located_precision": round(100 * float(right[located].mean()), 1) if located.any() else None,
        "precision_by_coverage": measures.precision_by_coverage(confidence, right),
        "calibration_error": measures.calibration_error(confidence, right),
        "stage_ms": {
            s: round(1000 * float(np.mean([o.seconds.get(s, 0) for o in outcomes])), 1) for s in stages
        },
    }


def _median(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return round(float(np.median(known)), 2) if len(known) and np.isfinite(np.median(known)) else None
