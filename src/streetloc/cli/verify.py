"""`streetloc verify`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

import streetloc
from streetloc.cli import answers
from streetloc.cli.answers import LocationFormat
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Indexes, Quick
from streetloc.cli.saved_files import AnswerReport
from streetloc.escaping import safe_line
from streetloc.query import formats


def verify(
    index: Indexes,
    photos: answers.Photos,
    at: Annotated[str, typer.Option(metavar="PLACE", help="The claimed place: LAT,LON or a street's name.")],
    radius: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="How near counts.", show_default="50, or 30 for a street"),
    ] = None,
    top: answers.Top = 5,
    output: answers.Written = LocationFormat.TEXT,
    together: answers.Together = False,
    panorama: answers.Panorama = None,
    crop: answers.Crop = None,
    quick: Quick = False,
    report: AnswerReport = None,
    device: Device = "auto",
) -> None:
    """Check a claim that photos were taken at a place: confirmed, contradicted, unsure or not covered."""
    from streetloc.sources.video import is_video

    options, locator = (
        answers.search_options(top, panorama, crop, quick),
        streetloc.Locator(index, device=device),
    )
    together = together or (len(photos) == 1 and is_video(photos[0]))
    with bars() as progress:
        found = streetloc.verify(
            locator,
            photos,
            at,
            radius_m=radius,
            together=together,
            report=report,
            progress=progress,
            **options,
        )
    answers.print_answers(
        found, _as_text if output is LocationFormat.TEXT else formats.WRITERS[output], output
    )


def _as_text(found: Iterable[streetloc.Verification]) -> Iterator[str]:
    for answer in found:
        lines = [f"{answer.photo}: {answer.verdict.replace('_', ' ')}", f"  {answer.reason}"]
        lines += [f"  {answer.note}"] if answer.note else []
        if answer.lat is not None and answer.lon is not None:
            lines.append(f"  {formats.map_link(answer.lat, answer.lon)}")
        yield "" if answer.error else "".join(f"{safe_line(line)}\n" for line in lines)
