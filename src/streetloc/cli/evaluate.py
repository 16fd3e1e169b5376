"""`streetloc evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import source_options as source
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, Output, Quick, print_fields
from streetloc.cli.saved_files import Report


def evaluate(
    indexes: Annotated[
        list[Path], typer.Argument(metavar="INDEX...", help="One index, or several to compare.")
    ],
    queries: Annotated[Path, typer.Argument(help="A folder or table of photos with known positions.")],
    radius: Annotated[float, typer.Option(metavar="METRES", help="How near counts as right.")] = 25,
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
    with bars() as progress:
        if recipe and references:
            indexes = streetloc.build_each(
                indexes[0], references, recipe, device=device, options=options, progress=progress
            )
        results = streetloc.compare(
            indexes,
            queries,
            regions=regions or (),
            radius_m=radius,
            quick=quick,
            device=device,
            options=options,
            progress=progress,
        )
    if duplicates := max(result.duplicates for result in results):
        typer.echo(
            f"warning: {duplicates:,} queries have the content or exact position of a reference, "
            "which inflates recall",
            err=True,
        )
    if output is Format.JSON:
        for result in results:
            print_fields(result.to_dict(), output)
    else:
        typer.echo(as_tables(results))
    if report:
        streetloc.write_report(results, report, device=device)
