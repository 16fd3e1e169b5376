"""The photos that a user asks about."""

import os
from collections.abc import Sequence
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.folders import Walk
from streetloc.sources.options import SourceOptions


def list_photos(arguments: Sequence[str], *, parts: bool = True) -> list[str]:
    """Replace each folder by the images under it. Whatever cannot be read stays, to be reported in its turn."""
    photos = []
    for argument in arguments:
        if not os.path.isdir(argument):  # noqa: PTH112 - Path's test raises where access is denied.
            photos.append(argument)
        elif found := [
            str(item.path)
            for item in Walk(SourceOptions(), tables=False, parts=parts).entries(Path(argument))
        ]:
            photos += found
        else:
            raise InputError(f"{argument}: this folder holds no images")
    return photos
