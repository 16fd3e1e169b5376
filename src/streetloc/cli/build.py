"""`streetloc build`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import source_options as source
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, IndexFolder, Output, print_summary

_OUTGROWN = (
    "warning: most of this index came after its codebooks were fitted, which can cost recall; "
    "build it with --refit and all its sources"
)


def build(
    index: IndexFolder,
    sources: source.Sources,
    roads: Annotated[Path | None, typer.Option(help="An OSM, GraphML, GeoJSON, .gpkg or .shp file.")] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME|FILE", show_default="default")] = None,
    spacing: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Between panoramas; 0 keeps all.", show_default="10"),
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Make the index again from these sources alone.")
    ] = False,
    shrink: Annotated[
        bool, typer.Option("--shrink", help="Let --refit drop indexed images that are missing or unreadable.")
    ] = False,
    device: Device = "auto",
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread the work over a Ray cluster: HOST:PORT or auto."),
    ] = None,
    output: Output = Format.TEXT,
    crs: source.Crs = None,
    gpx: source.Gpx = None,
    clock_offset_s: source.ClockOffset = None,
    gpx_gap_s: source.GpxGap = source.DEFAULT_GPX_GAP_S,
    keep_outliers: source.KeepOutliers = False,
) -> None:
    """Index images with known positions. On an existing index, resume and add what is new."""
    options = streetloc.SourceOptions(crs, gpx, clock_offset_s, gpx_gap_s, keep_outliers)
    with bars() as progress:
        summary = streetloc.build(
            index,
            sources,
            roads=roads,
            recipe=recipe,
            spacing_m=spacing,
            refit=refit,
            shrink=shrink,
            device=device,
            ray=ray,
            options=options,
            progress=progress,
        )
    fields = asdict(summary) | {"seconds": round(summary.seconds, 1)}
    if output is Format.TEXT:
        del fields["outgrown"]
    print_summary(fields, summary.skipped, output)
    if summary.outgrown:
        typer.echo(_OUTGROWN, err=True)
