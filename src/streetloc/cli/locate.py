"""`streetloc locate`."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial

import streetloc
from streetloc.areas import Street
from streetloc.cli import answers
from streetloc.cli.answers import LocationFormat
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Indexes, Quick, Radius, parse_near
from streetloc.cli.saved_files import AnswerReport, Explain
from streetloc.progress import silent
from streetloc.query import formats
from streetloc.query.results import Location


def locate(
    index: Indexes,
    photos: answers.Photos,
    top: answers.Top = 5,
    near: answers.NearPlace = None,
    radius: Radius = None,
    output: answers.Written = LocationFormat.TEXT,
    together: answers.Together = False,
    panorama: answers.Panorama = None,
    crop: answers.Crop = None,
    quick: Quick = False,
    explain: Explain = None,
    report: AnswerReport = None,
    device: Device = "auto",
) -> None:
    """Say where each photo was taken. Its own GPS tags are never used."""
    from streetloc.archive.files import is_archive
    from streetloc.sources.photos import list_photos

    area, listed = parse_near(near, radius), list_photos(photos)
    if explain and len(listed) > 1:
        raise streetloc.InputError(f"--explain takes one photo, not {len(listed):,}")
    if explain and (together or report):
        raise streetloc.InputError(
            "--explain shows one photo's own evidence, so it cannot go with --together or --report"
        )
    answers.refuse_lone_video(listed, together=together)
    options = answers.search_options(top, panorama, crop, quick)
    options["near"] = area
    locations: Iterable[Location]
    write = formats.WRITERS[output]
    if together and output is LocationFormat.GEOJSON:
        write = partial(formats.as_geojson, track=True)
    open_index = partial(streetloc.Locator, index, device=device)
    with bars() if len(listed) > 1 else nullcontext(silent) as bar:
        progress = silent if sys.stdout.isatty() or report else bar
        if is_archive(index):
            if explain or together or crop or report or isinstance(area, Street):
                raise streetloc.InputError(
                    "--explain, --together, --crop, --report and street names need an index of street imagery"
                )
            locations = streetloc.Archive(index, device=device).locate_all(listed, top=top, near=area)
        elif explain:
            locations = [streetloc.explain(open_index(), listed[0], explain, **options)]
        elif report:
            locations = streetloc.locate_with_report(
                open_index(), listed, report, together=together, progress=bar, **options
            )
        elif together:
            locations = open_index().locate_together(listed, **options)
        else:
            locations = open_index().locate_all(listed, **options)
        answers.print_answers(progress(locations, "Locating", len(listed)), write, output)
