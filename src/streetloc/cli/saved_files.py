"""Options that name a file to save, checked before the work that fills it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from streetloc.errors import InputError


def _saved_as(suffix: str, description: str) -> Any:
    def check(file: Path | None) -> Path | None:
        # The suffix also keeps a forgotten file name from overwriting the argument after it.
        if file and (file.suffix.lower() != suffix or file.is_dir() or not file.parent.is_dir()):
            raise InputError(f"{file}: name a {suffix} file in a folder that exists")
        return file

    return typer.Option(metavar=f"FILE{suffix}", help=description, callback=check)


Explain = Annotated[Path | None, _saved_as(".png", "Save one photo beside its best match, with the inliers.")]
Report = Annotated[Path | None, _saved_as(".html", "Save curves, an error map and the worst failures.")]
