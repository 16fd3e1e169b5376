"""The arguments and options that several commands share."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streetloc.areas import Circle
from streetloc.cells import safe_line
from streetloc.errors import InputError


class Format(StrEnum):
    """How results are printed."""

    TEXT = "text"
    JSON = "json"


IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.")]
Output = Annotated[Format, typer.Option("--format", help="json prints an object a line.")]
Device = Annotated[
    str, typer.Option(help="auto, cpu, cuda or cuda:N; cpu:fp32, cpu:bf16 or cpu:int8 fix the precision.")
]
Near = Annotated[str | None, typer.Option(metavar="LAT,LON", help="The centre of an area, with --radius.")]
Radius = Annotated[float | None, typer.Option(metavar="METRES", help="The radius of the area around --near.")]


def print_fields(fields: Mapping[str, object], output: Format = Format.TEXT) -> None:
    """Print named values, as JSON or as one line each."""
    if output is Format.JSON:
        typer.echo(json.dumps(fields, default=str))
        return
    for name, value in fields.items():
        shown = ("yes" if value else "no") if isinstance(value, bool) else value
        typer.echo(
            f"{name.replace('_', ' '):<20}{safe_line(f'{shown:,}' if isinstance(shown, int) else shown)}"
        )


def parse_circle(near: str | None, radius: float | None) -> Circle | None:
    """Read --near and --radius."""
    if near is None and radius is None:
        return None
    if near is None or radius is None:
        raise InputError("--near and --radius go together")
    try:
        lat, lon = map(float, near.split(","))
    except ValueError:
        raise InputError(
            f"--near takes decimal degrees as LAT,LON, like 51.5074,-0.1278, not {near}"
        ) from None
    return Circle(lat, lon, radius)
