"""The arguments and options that several commands share."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streetloc.areas import Area, Circle, Street, parse_area
from streetloc.errors import InputError
from streetloc.escaping import safe_line
from streetloc.sources.record import Problem

_EXAMPLES = 3


class Format(StrEnum):
    """How results are printed."""

    TEXT = "text"
    JSON = "json"


IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.")]
Indexes = Annotated[Path, typer.Argument(metavar="INDEX", help="An index, or a folder of indexes.")]
Output = Annotated[Format, typer.Option("--format", help="json prints an object a line.")]
Device = Annotated[
    str, typer.Option(help="auto, cpu, cuda or cuda:N; cpu:fp32, cpu:bf16 or cpu:int8 fix the precision.")
]
Quick = Annotated[bool, typer.Option("--quick", help="Give the first pass's answer, with no second look.")]
Labels = Annotated[Path | None, typer.Option(metavar="TABLE", help="Labels to use instead of class folders.")]
Near = Annotated[str | None, typer.Option(metavar="LAT,LON", help="The centre of an area, with --radius.")]
Radius = Annotated[float | None, typer.Option(metavar="METRES", help="The radius of the area around --near.")]


def print_fields(fields: Mapping[str, object], output: Format = Format.TEXT) -> None:
    """Print named values, as JSON or as one line each."""
    if output is Format.JSON:
        typer.echo(json.dumps(fields, default=str))
        return
    width = max(20, *(len(name) + 2 for name in fields))
    for name, value in fields.items():
        label = name.replace("_", " ")
        if isinstance(value, Mapping):
            typer.echo(label)
            inner = max(width - 2, *(len(str(key)) + 2 for key in value))
            for key, part in value.items():
                typer.echo(safe_line(f"  {key:<{inner}}{_shown(part)}"))
        else:
            typer.echo(safe_line(f"{label:<{width}}{_shown(value)}"))


def _shown(value: object) -> str:
    if isinstance(value, Mapping):
        return "  ".join(
            f"{name.replace('_', ' ')} {_shown(part):<6}" for name, part in value.items()
        ).rstrip()
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)


def print_summary(fields: Mapping[str, object], skipped: Sequence[Problem], output: Format) -> None:
    """Print a job's figures, and what it left out: as text, a few examples of each reason."""
    if output is Format.JSON:
        print_fields({**fields, "skipped": [problem.to_dict() for problem in skipped]}, output)
        return
    print_fields({**fields, "skipped": len(skipped)})
    by_reason = defaultdict(list)
    for problem in skipped:
        by_reason[problem.reason].append(problem)
    for reason, problems in by_reason.items():
        typer.echo(f"\nskipped, {reason}: {len(problems):,}")
        for problem in problems[:_EXAMPLES]:
            typer.echo(safe_line(f"  {problem.path}: {problem.detail}"))
        if len(problems) > _EXAMPLES:
            typer.echo("  ... --format json lists them all")


def parse_near(near: str | None, radius: float | None) -> Area | None:
    """Read --near and --radius."""
    if near is None and radius is not None:
        raise InputError("--near and --radius go together")
    return None if near is None else parse_area(near, radius)


def parse_circle(near: str | None, radius: float | None) -> Circle | None:
    """Read --near and --radius, where a street's name will not do."""
    if isinstance(area := parse_near(near, radius), Street):
        raise InputError(f"--near takes decimal degrees as LAT,LON, like 51.5074,-0.1278, not {near}")
    return area
