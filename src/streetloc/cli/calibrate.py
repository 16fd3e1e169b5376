"""`streetloc calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import source_options as source
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, IndexFolder, Output, print_fields


def calibrate(
    index: IndexFolder,
    queries: Annotated[
        Path | None,
        typer.Argument(
            help="A folder or table of photos with known positions.", show_default="the index's own"
        ),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the recipe's own fit.")] = False,
    output: Output = Format.TEXT,
    device: Device = "auto",
    crs: source.Crs = None,
    gpx: source.Gpx = None,
    clock_offset_s: source.ClockOffset = None,
    gpx_gap_s: source.GpxGap = source.DEFAULT_GPX_GAP_S,
    keep_outliers: source.KeepOutliers = False,
) -> None:
    """Fit confidence to your own town, and store the fit in the index."""
    from streetloc.evaluation.calibrate import store_calibration

    if reset and queries:
        raise streetloc.InputError("--reset takes no queries")
    if reset:
        store_calibration(index, None)
        return
    options = streetloc.SourceOptions(crs, gpx, clock_offset_s, gpx_gap_s, keep_outliers)
    with bars() as progress:
        summary = streetloc.calibrate(index, queries, device=device, options=options, progress=progress)
    print_fields(asdict(summary), output)
