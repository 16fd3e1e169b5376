"""What the commands that answer about photos share: their options, and printing."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from streetloc.errors import InputError
from streetloc.escaping import safe_line
from streetloc.query.results import Location

if TYPE_CHECKING:
    from streetloc.pipeline.search import Options


class LocationFormat(StrEnum):
    """How locations are printed."""

    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    GEOJSON = "geojson"


Photos = Annotated[
    list[str], typer.Argument(metavar="PHOTO...", help="Photos, panoramas or folders of them.")
]
Top = Annotated[int, typer.Option(help="How many candidates to list.")]
Written = Annotated[LocationFormat, typer.Option("--format")]
Together = Annotated[
    bool, typer.Option("--together", help="The photos or video are from one spot or walk, in order.")
]
Panorama = Annotated[
    bool | None,
    typer.Option("--panorama/--flat", help="The kind of picture.", show_default="by its tags and pixels"),
]
Crop = Annotated[
    str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="The part to locate, as fractions.")
]
NearPlace = Annotated[
    str | None,
    typer.Option(
        "--near", metavar="PLACE", help="Search around LAT,LON, with --radius, or along a named street."
    ),
]


def search_options(top: int, panorama: bool | None, crop: str | None, quick: bool) -> Options:
    """Return the keywords of a search."""
    from streetloc.preprocessing.crops import parse_crop

    return {
        "top": top,
        "panorama": panorama,
        "quick": quick,
        "crop": None if crop is None else parse_crop(crop),
    }


def refuse_lone_video(listed: list[str], *, together: bool) -> None:
    """Point out the option that a video needs."""
    from streetloc.sources.video import is_video

    if not together and len(listed) == 1 and is_video(listed[0]):
        raise InputError(f"{listed[0]}: locate a video with --together")


def print_answers[L: Location](
    answers: Iterable[L], write: Callable[[Iterable[L]], Iterator[str]], output: LocationFormat
) -> None:
    """Print answers as they arrive, and errors to stderr. Exit with 1 if there were any."""
    failures = []

    def watched() -> Iterator[L]:
        for answer in answers:
            if answer.error:
                failures.append(answer)
                typer.echo(f"error: {safe_line(answer.error)}", err=True)
            yield answer

    for text in write(watched()):
        typer.echo(text.encode() if output is LocationFormat.CSV else text, nl=False)
    raise typer.Exit(1 if failures else 0)
