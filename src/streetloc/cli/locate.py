"""`streetloc locate`."""

import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated

import typer

import streetloc
from streetloc.cells import safe_line
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, IndexFolder, Near, Radius, parse_circle
from streetloc.cli.saved_files import Explain
from streetloc.progress import silent
from streetloc.query import formats
from streetloc.query.results import Location


class LocationFormat(StrEnum):
    """How locations are printed."""

    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    GEOJSON = "geojson"


def locate(
    index: IndexFolder,
    photos: Annotated[
        list[str], typer.Argument(metavar="PHOTO...", help="Photos, panoramas or folders of them.")
    ],
    top: Annotated[int, typer.Option(help="How many candidates to list.")] = 5,
    near: Near = None,
    radius: Radius = None,
    output: Annotated[LocationFormat, typer.Option("--format")] = LocationFormat.TEXT,
    explain: Explain = None,
    device: Device = "auto",
) -> None:
    """Say where each photo was taken. Its own GPS tags are never used."""
    from streetloc.sources.photos import list_photos

    area, failures = parse_circle(near, radius), []
    listed = list_photos(photos)
    if explain and len(listed) > 1:
        raise streetloc.InputError(f"--explain takes one photo, not {len(listed):,}")
    locator = streetloc.Locator(index, device=device)
    locations = (
        [streetloc.explain(locator, listed[0], explain, top=top, near=area)]
        if explain
        else locator.locate_all(listed, top=top, near=area)
    )

    def watched(found: Iterable[Location]) -> Iterator[Location]:
        for location in found:
            if location.error:
                failures.append(location)
                typer.echo(f"error: {safe_line(location.error)}", err=True)
            yield location

    with bars() as bar:
        progress = silent if sys.stdout.isatty() or len(listed) == 1 else bar
        for text in formats.WRITERS[output](watched(progress(locations, "Locating", len(listed)))):
            typer.echo(text, nl=False)
    raise typer.Exit(1 if failures else 0)
