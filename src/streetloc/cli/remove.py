"""`streetloc remove`."""

from dataclasses import asdict
from typing import Annotated

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Format, IndexFolder, Near, Output, Radius, parse_circle, print_fields


def remove(
    index: IndexFolder,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As locate prints them.")] = None,
    near: Near = None,
    radius: Radius = None,
    output: Output = Format.TEXT,
) -> None:
    """Delete images from an index for good, by id or by area. Later builds leave them out."""
    with bars() as progress:
        summary = streetloc.remove(index, ids or (), near=parse_circle(near, radius), progress=progress)
    print_fields(asdict(summary), output)
