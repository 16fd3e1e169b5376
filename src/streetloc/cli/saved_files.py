"""Options that name a file to save, checked before the work that fills it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from streetloc.errors import InputError
from streetloc.outputs import check_output


def _saved_as(kind: str, suffix: str, description: str) -> Any:
    def check(file: Path | None) -> Path | None:
        if file:
            if file.suffix.lower() != suffix:
                raise InputError(f"{file}: name a {suffix} file")
            check_output(file, kind)
        return file

    return typer.Option(metavar=f"FILE{suffix}", help=description, callback=check)


Explain = Annotated[
    Path | None, _saved_as("picture", ".png", "Save one photo beside its best match, with the inliers.")
]
AnswerReport = Annotated[
    Path | None, _saved_as("report", ".html", "Save the answers and their evidence as one page.")
]
Report = Annotated[
    Path | None, _saved_as("report", ".html", "Save curves, an error map and the worst failures.")
]
Rows = Annotated[Path | None, _saved_as("table of photos", ".csv", "Save a row for each photo.")]
DescriptorFile = Annotated[Path, _saved_as("file of descriptors", ".npz", "The file to save.")]
