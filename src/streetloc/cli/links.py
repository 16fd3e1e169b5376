"""`streetloc relink` and `streetloc share`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Format, IndexFolder, Output, print_fields
from streetloc.escaping import safe_line


def relink(
    index: IndexFolder,
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Where the images are now.")],
    output: Output = Format.TEXT,
) -> None:
    """Find an index's source images again after they have moved."""
    with bars() as progress:
        print_fields(asdict(streetloc.relink(index, folders, progress=progress)), output)


def share(index: IndexFolder, copy: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Make a copy of an index to hand on, which names none of your folders."""
    with bars() as progress:
        streetloc.share(index, copy, progress=progress)
    typer.echo(safe_line(f"Saved {copy}. Whoever has its images can attach them with `streetloc relink`."))
