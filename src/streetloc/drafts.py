"""Writing a file so that it is whole or absent, even after a crash."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".streetloc-draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` once it is whole. Writers may overlap."""
    draft = path.with_name(_PREFIX + secrets.token_hex(8) + path.suffix)
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        with suppress(OSError):  # There may be no old file, and some file systems have no modes.
            shutil.copymode(path, draft)
        rename(draft, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """Make `path` hold `content`, in one step."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def rename(source: Path, target: Path) -> None:
    """Move a file over `target`, and wait until the disk has the change."""
    source.replace(target)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        _sync(target.parent, os.O_RDONLY)


def remove_drafts(folder: Path) -> None:
    """Delete the drafts that a killed process left in a folder. Nothing else may be writing there."""
    for draft in folder.glob(f"{_PREFIX}*"):
        draft.unlink()


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
