"""Telling by its content whether a picture is one that was seen before."""

import hashlib

from streetloc.errors import InputError
from streetloc.sources.files import fingerprint
from streetloc.sources.record import Picture, Record


def picture_fingerprint(picture: Picture) -> str:
    """Return the `fingerprint` that a scan gives a picture's record, or raise `InputError`."""
    content = fingerprint(picture.files)
    if picture.time_s is None:
        return content
    return hashlib.sha256(f"{content} {picture.time_s:.6f}".encode()).hexdigest()[:16]


def is_unchanged(record: Record) -> bool:
    """Say whether a record's source files are still there, and are the ones that it was made from."""
    try:
        return picture_fingerprint(record.picture) == record.fingerprint
    except InputError:
        return False
