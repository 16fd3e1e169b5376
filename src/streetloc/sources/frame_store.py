"""The pixels of a video's frame: kept from the scan that chose it, or decoded again.

A build takes its pictures in a random order, and seeking to each would decode the video many times over.
"""

import atexit
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from functools import cache
from typing import IO

from streetloc.sources.claims import UnusableError
from streetloc.sources.record import Picture
from streetloc.sources.video import open_video, to_jpeg

_MAX_BYTES = 8_000_000_000
_SPARE_DISK_BYTES = 1_000_000_000
_kept: dict[tuple[object, ...], tuple[int, int]] = {}
_lock = threading.Lock()


def keep_frame(picture: Picture, jpeg: bytes) -> None:
    """Hold a frame in a temporary file until the process ends, if there is room."""
    with _lock, suppress(OSError):
        key, offset = _key(picture), _file().seek(0, os.SEEK_END)
        has_room = offset < _MAX_BYTES and shutil.disk_usage(tempfile.gettempdir()).free > _SPARE_DISK_BYTES
        if key not in _kept and has_room and _file().write(jpeg) == len(jpeg):
            _kept[key] = offset, len(jpeg)


def frame_jpeg(picture: Picture) -> bytes:
    """Return the same bytes whether or not the frame was kept, or raise `UnusableError`."""
    with _lock, suppress(KeyError, OSError):
        offset, length = _kept[_key(picture)]
        _file().seek(offset)
        return _file().read(length)
    with open_video(picture.path) as video:
        frame = video.frame_at(picture.time_s or 0)
        if frame is None:
            raise UnusableError("damaged video", f"it has no frame at {picture.time_s} s", picture.path)
        return to_jpeg(frame, (picture.width, picture.height))


def _key(picture: Picture) -> tuple[object, ...]:
    status = picture.path.stat()
    return picture.path.absolute(), status.st_mtime_ns, status.st_size, picture.time_s


@cache
def _file() -> IO[bytes]:
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it has no name, so even a kill leaves nothing.
    atexit.register(file.close)
    return file
