"""`streetloc download`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from streetloc.cli.bars import bars
from streetloc.download.options import DownloadOptions, ServiceName
from streetloc.errors import DownloadError, InputError

_DEFAULT = DownloadOptions()
_FAILURES_SHOWN = 10
_Server = Annotated[str, typer.Option(metavar="URL", rich_help_panel="Servers")]


def download(
    folder: Annotated[Path, typer.Argument(help="Where the pictures, their table and the roads go.")],
    place: Annotated[str | None, typer.Option(help='A name, such as "Le Marais, Paris".')] = None,
    box: Annotated[
        str | None, typer.Option(metavar="W,S,E,N", help="Edges in degrees, longitude first.")
    ] = None,
    service: Annotated[
        ServiceName, typer.Option(help="Mapillary needs MAPILLARY_TOKEN set.")
    ] = _DEFAULT.service,
    spacing: Annotated[
        float, typer.Option(help="Metres between panoramas; 0 keeps all.")
    ] = _DEFAULT.spacing_m,
    roads: Annotated[Path | None, typer.Option(help="A road file to use instead of fetching one.")] = None,
    no_roads: Annotated[bool, typer.Option("--no-roads", help="Thin by distance alone.")] = False,
    panoramas_only: Annotated[bool, typer.Option("--panoramas-only", help="Leave out flat photos.")] = False,
    full_size: Annotated[bool, typer.Option("--full-size", help="Originals, not 2,048 px copies.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the pictures; transfer none.")] = False,
    max_pictures: Annotated[
        int, typer.Option(min=1, help="Refuse to transfer more.")
    ] = _DEFAULT.max_pictures,
    panoramax_url: _Server = _DEFAULT.panoramax_url,
    mapillary_url: _Server = _DEFAULT.mapillary_url,
    mapillary_tiles_url: Annotated[str | None, typer.Option(metavar="URL", rich_help_panel="Servers")] = None,
    nominatim_url: _Server = _DEFAULT.nominatim_url,
    overpass_url: _Server = _DEFAULT.overpass_url,
) -> None:
    """Download open street imagery and roads for a place or a box. Run it again to resume."""
    if roads and no_roads:
        raise InputError("give --roads or --no-roads, not both")
    where = _where(place, box)
    options = DownloadOptions(
        service=service,
        spacing_m=spacing,
        roads=roads or not no_roads,
        panoramas_only=panoramas_only,
        full_size=full_size,
        dry_run=dry_run,
        max_pictures=max_pictures,
        panoramax_url=panoramax_url,
        mapillary_url=mapillary_url,
        mapillary_tiles_url=mapillary_tiles_url,
        nominatim_url=nominatim_url,
        overpass_url=overpass_url,
    )
    from streetloc.download import run

    with bars() as progress:
        report = run.download_imagery(folder, where, options, progress, partial(typer.echo, err=True))
    typer.echo(f"Found {report.found:,} pictures in {report.area}.")
    done = "to download" if dry_run else "downloaded"
    typer.echo(
        f"{report.downloaded:,} {done}, {report.present:,} already here, "
        f"{report.thinned:,} thinned out, {report.unusable:,} malformed, {len(report.failures):,} failed."
    )
    if report.table.exists():
        along = ["--roads", str(report.roads)] if report.roads else []
        spaced = ["--spacing", f"{spacing:g}"] if spacing != _DEFAULT.spacing_m else []
        typer.echo(f"Next: streetloc build INDEX {shlex.join([str(report.table), *along, *spaced])}")
    for failure in report.failures[:_FAILURES_SHOWN]:
        typer.echo(failure, err=True)
    if report.failures:
        raise DownloadError(f"{len(report.failures):,} failed; run the same command to try again")


def _where(place: str | None, box: str | None) -> str | tuple[float, float, float, float]:
    if place is not None and box is None:
        return place
    if place is not None or box is None:
        raise InputError("give either --place NAME or --box WEST,SOUTH,EAST,NORTH")
    try:
        west, south, east, north = map(float, box.split(","))
    except ValueError:
        raise InputError(f"--box takes four numbers, WEST,SOUTH,EAST,NORTH, not {box!r}") from None
    return west, south, east, north
