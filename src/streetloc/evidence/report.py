"""An evaluation as one self-contained HTML page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from streetloc.escaping import safe_line
from streetloc.evaluation.measures import MAX_RANK
from streetloc.evaluation.report import Evaluation, Outcome
from streetloc.evaluation.tables import as_tables
from streetloc.evidence.charts import curves, error_map
from streetloc.evidence.picture import draw
from streetloc.evidence.views import data_url
from streetloc.outputs import check_output, save_output
from streetloc.pipeline.extract import extract
from streetloc.pipeline.locate import EVERYWHERE, Result
from streetloc.pipeline.locator import Locator
from streetloc.pipeline.search import Request, search
from streetloc.workers import ordered_map

MAX_FAILURES = 8


def write_report(results: Sequence[Evaluation], file: Path | str, *, device: str = "auto") -> None:
    """Save curves, error maps and the worst failures, which are located again to draw them."""
    check_output(file, "report")
    named = {
        safe_line(f"{n}. {result.recipe}, {result.regions} region{'s' * (result.regions > 1)}"): result
        for n, result in enumerate(results, 1)
    }
    locator = lru_cache(maxsize=1)(lambda index: Locator(index, device=device))
    sections = [
        {
            "name": name,
            "result": result,
            "folder": safe_line(Path(result.index).resolve().name),
            "map": error_map(result, locator(result.index).index.lat_lon),
            "failures": list(_draw_failures(locator(result.index), result)),
        }
        for name, result in named.items()
    ]
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        sections=sections,
        recall=curves({name: r.recall for name, r in named.items()}, "Candidates, N", "Recall@N, %"),
        precision=curves(
            {name: r.precision_by_coverage for name, r in named.items()},
            "Coverage: the surest % of queries",
            "Precision, %",
        ),
        table=as_tables(results),
    )
    save_output(file, "report", page.encode())


def worst_failures(result: Evaluation) -> list[Outcome]:
    """Return the wrong answers that would mislead most: those both sure and far off."""

    def harm(outcome: Outcome) -> float:
        confidence = outcome.location.confidence
        return confidence * math.log(outcome.error_m / result.radius_m) if confidence else 0

    wrong = (outcome for outcome in result.outcomes if outcome.error_m > result.radius_m)
    return sorted(wrong, key=harm, reverse=True)[:MAX_FAILURES]


def _draw_failures(locator: Locator, result: Evaluation) -> Iterator[dict[str, object]]:
    index, grid = locator.index, math.isqrt(result.regions)
    settings = replace(Request(MAX_RANK, quick=result.quick).settings(index), grid=grid)

    def repeat(outcome: Outcome) -> tuple[Outcome, Result]:
        [query] = extract(index, locator.model, [outcome.truth.picture])
        return outcome, search(index, locator.model, query, settings, EVERYWHERE)

    for outcome, again in ordered_map(repeat, worst_failures(result)):
        picture = outcome.truth.picture
        yield {
            "name": safe_line(picture.path.name),
            "credit": safe_line(", ".join(filter(None, [outcome.truth.credit, outcome.truth.licence]))),
            "error": f"{outcome.error_m:,.0f} m off" if math.isfinite(outcome.error_m) else "no candidate",
            "rank": int(outcome.rank) if math.isfinite(outcome.rank) else None,
            "answerable": outcome.answerable,
            "picture": again.query.picture
            and data_url("image/jpeg", draw(index, again.query.picture, again, grid, "jpeg")),
        }
