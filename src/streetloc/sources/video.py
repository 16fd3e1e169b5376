"""A video as a series of photos."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from streetloc.errors import InputError
from streetloc.sources.record import Picture

_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")
_MAX_FRAME_PIXELS = 500_000


def is_video(path: Path | str) -> bool:
    """Go by the extension."""
    return Path(path).suffix.lower() in _SUFFIXES


def video_frames(path: Path | str, every_s: float = 1.0) -> Iterator[Picture]:
    """Yield an upright flat frame for each `every_s` seconds, named like `walk.mp4#t=12.0`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # An absolute path cannot be taken for an address.
    video, due_s = cv2.VideoCapture(str(Path(path).absolute()), cv2.CAP_FFMPEG), 0.0
    try:
        while video.grab():
            time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if time_s + 1e-3 >= due_s and (frame := video.retrieve()[1]) is not None:
                due_s = time_s + every_s
                scale = min(math.sqrt(_MAX_FRAME_PIXELS / (frame.shape[0] * frame.shape[1])), 1)
                frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                data = cv2.imencode(".jpg", frame)[1].tobytes()
                yield Picture(Path(f"{path}#t={time_s:.1f}"), frame.shape[1], frame.shape[0], data=data)
    finally:
        video.release()
    if not due_s:
        raise InputError(f"{path}: not a readable video")
