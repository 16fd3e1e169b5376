"""Evaluations side by side, as plain text."""

from collections.abc import Sequence

from streetloc.escaping import safe_line
from streetloc.evaluation.report import Evaluation

_RANKS = (1, 2, 3, 4, 5, 10, 15, 20, 25)


def as_tables(results: Sequence[Evaluation]) -> str:
    """Return a table with a column for each evaluation."""
    columns = [_column(result) for result in results]
    widths = [max(map(len, column.values())) + 2 for column in columns]
    labels = list(columns[0])
    indent = max(map(len, labels))
    lines = (
        (
            label.ljust(indent)
            + "".join(c.get(label, "-").rjust(w) for c, w in zip(columns, widths, strict=True))
        ).rstrip()
        for label in labels
    )
    # A label without values heads a section.
    return "\n".join(f"\n{line}" if line in labels else line for line in lines)


def _column(result: Evaluation) -> dict[str, str]:
    interval = result.recall_at_1_interval
    cells: dict[str, object] = {
        "Recipe": safe_line(result.recipe),
        "Regions": result.regions,
        "Protocol": result.protocol,
        "Queries": result.queries,
        f"  with no reference within {result.radius_m:g} m": result.unanswerable,
        "Skipped: unreadable or no position": result.skipped,
        "Recall, % of queries with a reference in range": "",
        **{f"  R@{rank}": result.recall.get(rank) for rank in _RANKS},
        "  R@1, 95% interval over streets": interval and f"{interval[0]}-{interval[1]}",
        "Recall, % of all queries, as papers report it": "",
        **{f"  R@{rank} of all": result.recall_of_all.get(rank) for rank in (1, 5, 10)},
        "Oracle: the best region, chosen by the answer": "",
        **{f"  oracle R@{rank}": result.oracle_recall.get(rank) for rank in (1, 5, 25)},
        "Median error": "",
        "  position, m": result.median_error_m,
        "  the best candidate's own tag, m": result.median_tag_error_m,
        "  heading, degrees": result.median_heading_error_deg,
        "Confidence": "",
        "  located, % of queries": result.located,
        "  right, % of those": result.located_precision,
        **{f"  right, % of the surest {n}%": result.precision_by_coverage[n] for n in (30, 50, 70)},
        "  calibration error, points": 100 * result.calibration_error,
        "Time a photo on one core, ms": "",
        **{f"  {stage}": ms for stage, ms in result.stage_ms.items()},
        "  total": sum(result.stage_ms.values()),
        "Index": "",
        "  shards, MB": result.shard_bytes / 1e6,
        "  features": result.features,
        "  saved by the filter, %": result.filter_rate,
    }
    return {label: _show(value) for label, value in cells.items()}


def _show(value: object) -> str:
    if isinstance(value, int | float):
        return format(value, "," if isinstance(value, int) else ",.1f")
    return "-" if value is None else str(value)
