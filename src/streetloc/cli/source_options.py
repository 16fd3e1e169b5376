"""The options of every command that reads sources."""

import re
from pathlib import Path
from typing import Annotated

import typer

from streetloc.sources.options import SourceOptions

_PANEL = "Reading sources"
_OFFSET = re.compile(r"([-+]?)(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def _parse_offset_s(text: str) -> float:
    match = _OFFSET.fullmatch("0:00" if text == "0" else text)
    if not match:
        raise typer.BadParameter("write it as hours and minutes, like +02:00 or -04:59:30")
    seconds = 3600 * int(match[2]) + 60 * int(match[3]) + float(match[4] or 0)
    return -seconds if match[1] == "-" else seconds


Sources = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help="Folders, images, videos or tables.")
]
Crs = Annotated[
    str | None,
    typer.Option(
        "--crs", help="The system of projected coordinates, like EPSG:27700.", rich_help_panel=_PANEL
    ),
]
Gpx = Annotated[
    Path | None,
    typer.Option(
        "--gpx", help="A track that places untagged photos and videos by their time.", rich_help_panel=_PANEL
    ),
]
ClockOffset = Annotated[
    float | None,
    typer.Option(
        "--clock-offset",
        parser=_parse_offset_s,
        metavar="+HH:MM[:SS]",
        help="How far the camera's clock was ahead of UTC, for --gpx.",
        rich_help_panel=_PANEL,
    ),
]
GpxGap = Annotated[
    float,
    typer.Option(
        "--gpx-gap", min=0, help="The most seconds between track points to bridge.", rich_help_panel=_PANEL
    ),
]
KeepOutliers = Annotated[
    bool,
    typer.Option("--keep-outliers", help="Accept table rows far from all others.", rich_help_panel=_PANEL),
]
DEFAULT_GPX_GAP_S = SourceOptions().gpx_max_gap_s
