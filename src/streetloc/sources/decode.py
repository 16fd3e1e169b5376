"""Opening a photo whose position is not wanted."""

from pathlib import Path

from streetloc.sources.entry import Entry, Facts
from streetloc.sources.headers import read_header
from streetloc.sources.part_names import find_parts
from streetloc.sources.parts import read_parts
from streetloc.sources.record import Picture


def open_picture(path: Path, data: bytes | None = None, *, panorama: bool | None = None) -> Picture:
    """Read the header of the image at `path`, or of `data` under that name. Raises `InputError`.

    `path` may also be the folder or the common stem of a panorama's tiles or cube faces. `panorama` says
    what kind of image one file is, in place of its tags and pixels.
    """
    if data is not None:
        return read_header(path, Facts(panorama=panorama), data)[0]
    return read_entry(Entry(path, Facts(panorama=panorama), parts=find_parts(path)))[0]


def read_entry(entry: Entry) -> tuple[Picture, Facts]:
    """Describe an entry's file or files, and merge its claims with their tags."""
    return read_parts(entry.parts, entry.facts) if entry.parts else read_header(entry.path, entry.facts)
