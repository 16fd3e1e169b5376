"""`streetloc demo`."""

from pathlib import Path
from typing import Annotated

import typer

from streetloc.cli.bars import bars
from streetloc.cli.options import Device


def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A new folder in which to keep the town and its index.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Which town to render.")] = 0,
    device: Device = "auto",
) -> None:
    """Render a small town, index its panoramas, and locate photos taken from other spots in other light."""
    from streetloc.demo.run import RADIUS_M, run_demo

    with bars() as progress:
        run = run_demo(folder, seed, device, progress)
    built = run.built
    typer.echo(
        f"Rendered town: {built.indexed} panoramas indexed as {built.total_views} views, {built.thinned} thinned."
    )
    for outcome in run.outcomes:
        typer.echo(
            f"{outcome.truth.picture.path.name:<14}{outcome.error_m:6.1f} m  {outcome.location.status}"
        )
    typer.echo(f"{run.right} of {len(run.outcomes)} photos are within {RADIUS_M} m.")
    raise typer.Exit(0 if run.passed else 1)
