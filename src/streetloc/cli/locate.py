"""`streetloc locate`."""

import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, IndexFolder, Near, Quick, Radius, parse_circle
from streetloc.cli.saved_files import Explain
from streetloc.escaping import safe_line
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
    together: Annotated[
        bool, typer.Option("--together", help="The photos or video are from one spot or walk, in order.")
    ] = False,
    panorama: Annotated[
        bool | None,
        typer.Option("--panorama/--flat", help="The kind of picture.", show_default="by its tags and pixels"),
    ] = None,
    crop: Annotated[
        str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="The part to locate, as fractions.")
    ] = None,
    quick: Quick = False,
    explain: Explain = None,
    device: Device = "auto",
) -> None:
    """Say where each photo was taken. Its own GPS tags are never used."""
    from streetloc.archive.files import is_archive
    from streetloc.pipeline.search import Options
    from streetloc.preprocessing.crops import parse_crop
    from streetloc.sources.photos import list_photos
    from streetloc.sources.video import is_video, video_frames

    area, failures = parse_circle(near, radius), []
    listed = list_photos(photos)
    _check_options(
        listed, overhead=is_archive(index), explain=bool(explain), together=together, crop=bool(crop)
    )
    options: Options = {"top": top, "near": area, "panorama": panorama, "quick": quick}
    options["crop"] = None if crop is None else parse_crop(crop)
    locations: Iterable[Location]
    write = formats.WRITERS[output]
    open_index = partial(streetloc.Locator, index, device=device)
    if is_archive(index):
        locations = streetloc.Archive(index, device=device).locate_all(listed, top=top, near=area)
    elif explain:
        locations = [streetloc.explain(open_index(), listed[0], explain, **options)]
    elif together:
        photos_and_frames = (
            photo for name in listed for photo in (video_frames(name) if is_video(name) else [name])
        )
        locations = open_index().locate_together(photos_and_frames, **options)
        write = partial(formats.as_geojson, track=True) if output is LocationFormat.GEOJSON else write
    else:
        locations = open_index().locate_all(listed, **options)

    def watched(found: Iterable[Location]) -> Iterator[Location]:
        for location in found:
            if location.error:
                failures.append(location)
                typer.echo(f"error: {safe_line(location.error)}", err=True)
            yield location

    with bars() as bar:
        progress = silent if sys.stdout.isatty() or len(listed) == 1 else bar
        for text in write(watched(progress(locations, "Locating", len(listed)))):
            typer.echo(text.encode() if output is LocationFormat.CSV else text, nl=False)
    raise typer.Exit(1 if failures else 0)


def _check_options(listed: list[str], *, overhead: bool, explain: bool, together: bool, crop: bool) -> None:
    from streetloc.sources.video import is_video

    if overhead and (explain or together or crop):
        raise streetloc.InputError("--explain, --together and --crop need an index of street imagery")
    if explain and len(listed) > 1:
        raise streetloc.InputError(f"--explain takes one photo, not {len(listed):,}")
    if explain and together:
        raise streetloc.InputError(
            "--explain shows one photo's own evidence, so it cannot go with --together"
        )
    if not together and len(listed) == 1 and is_video(listed[0]):
        raise streetloc.InputError(f"{listed[0]}: locate a video with --together")
