"""Decoding a video's frames."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import simplejpeg  # type: ignore[import-untyped, unused-ignore]

from streetloc.sources.claims import UnusableError
from streetloc.sources.files import enough_memory, open_file
from streetloc.sources.limits import MAX_PIXELS, MAX_VIDEO_BYTES
from streetloc.sources.record import Picture

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")
# A playlist under a video's name could otherwise send FFmpeg to other files or to the network.
_OPTIONS = {
    "format_whitelist": "mov,avi,matroska",
    "protocol_whitelist": "file",
    "max_pixels": str(MAX_PIXELS),
}
_MAX_QUERY_PIXELS = 500_000
_SAME_TIME_S = 1e-4


def is_video(path: Path | str) -> bool:
    """Go by the extension."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


class Video:
    """An open file and its main picture stream. Times count from the first frame."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self.container, self.stream = container, stream
        self._tick_s = float(stream.time_base or 0)
        self.origin_s = (stream.start_time or 0) * self._tick_s
        self.duration_s = (
            stream.duration * self._tick_s if stream.duration else (container.duration or 0) / 1e6
        )

    def frames(self) -> Iterator[tuple[float, VideoFrame]]:
        """Yield each frame with its time."""
        self.stream.cctx.thread_type = "AUTO"
        return self._decoded()

    def frame_at(self, time_s: float, late_s: float = 0) -> VideoFrame | None:
        """Return the frame of this time, or the next if it is at most `late_s` later, decoding from a key frame."""
        # Some files find a key frame by its decoding time, which may be shown after the frame that is wanted.
        for back_s in (0, 2, time_s):
            self.container.seek(
                round((self.origin_s + max(time_s - back_s, 0)) / self._tick_s), stream=self.stream
            )
            found = next((pair for pair in self._decoded() if pair[0] > time_s - _SAME_TIME_S), None)
            if found and found[0] < time_s + late_s + _SAME_TIME_S:
                return found[1]
        return None

    def upright_size(self, frame: VideoFrame, max_pixels: float = math.inf) -> tuple[int, int]:
        """Return the width and height that a frame is shown at, reduced to `max_pixels`."""
        width, height = frame.width * float(self.stream.sample_aspect_ratio or 1), frame.height
        scale = min(math.sqrt(max_pixels / (width * height)), 1)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        return size[::-1] if _quarter_turns(frame) % 2 else size

    def _decoded(self) -> Iterator[tuple[float, VideoFrame]]:
        for frame in self.container.decode(self.stream):
            if frame.pts is not None:
                yield round(frame.pts * self._tick_s - self.origin_s, 6), frame


@contextmanager
def open_video(path: Path, data: bytes | None = None) -> Iterator[Video]:
    """Yield a video, or `data` in its place, and raise `UnusableError` for what goes wrong in reading it."""
    import av

    with open_file(path, data, max_bytes=MAX_VIDEO_BYTES):
        pass
    try:
        # An absolute path cannot be taken for an address.
        with (
            enough_memory(path),
            av.open(
                str(path.absolute()) if data is None else io.BytesIO(data), "r", options=_OPTIONS
            ) as container,
        ):
            stream = container.streams.best("video")
            if not (isinstance(stream, av.VideoStream) and stream.cctx):
                raise UnusableError("damaged video", "not a readable video", path)
            yield Video(container, stream)
    except av.FFmpegError:
        raise UnusableError("damaged video", "not a readable video, or one that is damaged", path) from None


def to_jpeg(frame: VideoFrame, size: tuple[int, int]) -> bytes:
    """Turn a frame upright and compress it at the upright `size`."""
    turns = _quarter_turns(frame)
    width, height = size[::-1] if turns % 2 else size
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return bytes(
        simplejpeg.encode_jpeg(np.ascontiguousarray(np.rot90(pixels, turns)), 92, colorsubsampling="420")
    )


def video_frames(path: Path | str, every_s: float = 1.0, *, data: bytes | None = None) -> Iterator[Picture]:
    """Yield an upright flat frame for each `every_s` seconds, named like `walk.mp4#t=12.0`."""
    due_s = 0.0
    with open_video(Path(path), data) as video:
        for time_s, frame in video.frames():
            if time_s + 1e-3 >= due_s:
                due_s, size = time_s + every_s, video.upright_size(frame, _MAX_QUERY_PIXELS)
                yield Picture(Path(f"{path}#t={time_s:.1f}"), *size, data=to_jpeg(frame, size))
    if not due_s:
        raise UnusableError("damaged video", "not a readable video", Path(path))


def _quarter_turns(frame: VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
