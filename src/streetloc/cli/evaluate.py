"""`streetloc evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import source_options as source
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, Output, Quick, print_fields
from streetloc.cli.research import RightWithin, Subtask, print_scores
from streetloc.cli.saved_files import Report, Rows


def evaluate(
    indexes: Annotated[
        list[Path], typer.Argument(metavar="INDEX...", help="One index, or several to compare.")
    ],
    queries: Annotated[Path, typer.Argument(help="A folder or table of photos with known positions.")],
    radius: RightWithin = 25,
    regions: Annotated[list[int] | None, typer.Option(help="1, 4 or 9; repeat it to compare.")] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE", help="Build INDEX/NAME from --references first; repeat it to compare."
        ),
    ] = None,
    references: Annotated[
        list[Path] | None, typer.Option(metavar="SOURCE", help="What --recipe indexes.")
    ] = None,
    quick: Quick = False,
    shortlist: Annotated[
        bool, typer.Option("--shortlist", help="Measure retrieval alone, unverified.")
    ] = False,
    subtask: Subtask = None,
    rows: Rows = None,
    output: Output = Format.TEXT,
    report: Report = None,
    device: Device = "auto",
    crs: source.Crs = None,
    gpx: source.Gpx = None,
    clock_offset_s: source.ClockOffset = None,
    gpx_gap_s: source.GpxGap = source.DEFAULT_GPX_GAP_S,
    keep_outliers: source.KeepOutliers = False,
) -> None:
    """Measure recall, error, confidence and time on photos whose positions are known."""
    from streetloc.evaluation.tables import as_tables

    options = streetloc.SourceOptions(crs, gpx, clock_offset_s, gpx_gap_s, keep_outliers)
    if bool(recipe) != bool(references) or (recipe and len(indexes) > 1):
        raise streetloc.InputError("--recipe and --references go together, with one folder for the indexes")
    if shortlist and (regions or report):
        raise streetloc.InputError("--shortlist verifies nothing, so it cannot go with --regions or --report")
    with bars() as progress:
        if recipe and references:
            indexes = streetloc.build_each(
                indexes[0], references, recipe, device=device, options=options, progress=progress
            )
        if shortlist:
            score = partial(streetloc.evaluate_shortlist, radius_m=radius, subtask=subtask, device=device)
            scores = [score(index, queries, options=options, progress=progress) for index in indexes]
            print_scores(scores, output, rows)
            return
        results = streetloc.compare(
            indexes,
            queries,
            regions=regions or (),
            radius_m=radius,
            quick=quick,
            subtask=subtask,
            device=device,
            options=options,
            progress=progress,
        )
    _warn(results)
    if rows:
        streetloc.write_rows(results, rows)
    if output is Format.JSON:
        for result in results:
            print_fields(result.to_dict(), output)
    else:
        typer.echo(as_tables(results))
    if report:
        streetloc.write_report(results, report, device=device)


def _warn(results: list[streetloc.Evaluation]) -> None:
    if duplicates := max(result.duplicates for result in results):
        typer.echo(
            f"warning: {duplicates:,} queries have the content or exact position of a reference, "
            "which inflates recall",
            err=True,
        )
    if missing := max(result.missing_references for result in results):
        typer.echo(
            f"warning: the index lacks {missing:,} images of MSLS's database, which lowers recall; "
            "build it with --spacing 0",
            err=True,
        )
