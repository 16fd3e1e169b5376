"""Opening a photo whose position is not wanted."""

import re
from pathlib import Path

from streetloc.sources.claims import Facts, SourceImage
from streetloc.sources.drives import open_frame
from streetloc.sources.headers import read_header
from streetloc.sources.part_names import find_parts
from streetloc.sources.parts import read_parts
from streetloc.sources.record import Picture
from streetloc.sources.video import is_video

_FRAME = re.compile(r"(.+)#t=(\d+(?:\.\d+)?)", re.DOTALL)


def open_picture(path: Path, data: bytes | None = None, *, panorama: bool | None = None) -> Picture:
    """Read the header of the image at `path`, or of `data` under that name. Raises `InputError`.

    `path` may also be the folder or the common stem of a panorama's tiles or cube faces, or a video's
    frame, like `drive.mp4#t=12.35`. `panorama` says what kind of image one file is, whatever it seems.
    """
    if data is not None:
        return read_header(path, Facts(panorama=panorama), data)[0]
    if (frame := _FRAME.fullmatch(str(path))) and is_video(frame[1]):
        return open_frame(Path(frame[1]), float(frame[2]), panorama)
    return read_image(SourceImage(path, Facts(panorama=panorama), parts=find_parts(path)))[0]


def read_image(image: SourceImage) -> tuple[Picture, Facts]:
    """Describe an image's file or files, and merge its claims with their tags."""
    return read_parts(image.parts, image.facts) if image.parts else read_header(image.path, image.facts)
