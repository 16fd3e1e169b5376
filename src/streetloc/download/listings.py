"""Searches kept in the download's folder, so that an unfinished download does not list its area again."""

import gzip
import hashlib
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from streetloc.download.service import Shot
from streetloc.drafts import replace_file

_FOLDER_NAME = ".listings"
_MAX_AGE_S = 7 * 86_400
_LISTING = TypeAdapter(list[Shot | None])


def kept_listing(folder: Path, key: object, search: Callable[[], list[Shot | None]]) -> list[Shot | None]:
    """Return the recent listing whose `key` has the same text, or else run `search` and keep its result."""
    path = folder / _FOLDER_NAME / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.json.gz"
    with suppress(OSError, EOFError, ValueError, zlib.error):
        if time.time() - path.stat().st_mtime < _MAX_AGE_S:
            return _LISTING.validate_json(gzip.decompress(path.read_bytes()))
    if shots := search():
        path.parent.mkdir(exist_ok=True)
        replace_file(path, gzip.compress(_LISTING.dump_json(shots), 3))
    return shots


def forget_listings(folder: Path) -> None:
    """Make the next download search afresh."""
    shutil.rmtree(folder / _FOLDER_NAME, ignore_errors=True)
