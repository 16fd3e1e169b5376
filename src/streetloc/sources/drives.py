"""A video with a track, read into records: one sharp frame every few metres."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streetloc.sources.appearance import looks_flat
from streetloc.sources.claims import UnusableError
from streetloc.sources.fingerprints import picture_fingerprint
from streetloc.sources.frame_store import keep_frame
from streetloc.sources.gpx import Track
from streetloc.sources.headers import is_two_to_one
from streetloc.sources.record import Picture, Problem, Record, Sphere
from streetloc.sources.video import Video, open_video, to_jpeg
from streetloc.sources.video_tracks import VideoTrack, read_video_track

if TYPE_CHECKING:
    from av import VideoFrame

STEP_M = 5.0
_MAX_RIVALS = 15
"""How many frames compete at each step. It bounds the work while the camera stands still."""
_MAX_FLAT_PIXELS, _MAX_PANORAMA_PIXELS = 1920 * 1080, 3072 * 1536
_FRAMES_JUDGED = 3
_REPORTED_GAP_S = 2
_LABEL_ROUNDING_S = 0.005
_EQUIRECTANGULAR = bytes(4)


class _Choice(NamedTuple):
    time_s: float
    frame: VideoFrame
    sharpness: float


def scan_video(path: Path, gpx: Track | None, *, keep_frames: bool) -> Iterator[Record | Problem]:
    """Yield the chosen frames, and a problem for each stretch without a position. The video is decoded once."""
    try:
        track = read_video_track(path, gpx)
        with open_video(path) as video:
            yield from _gaps(path, track, video.duration_s)
            choices = _sharpest(video, track)
            first = list(islice(choices, _FRAMES_JUDGED))
            if not first:
                raise UnusableError("no position", "none of its frames lies on its track")
            whole = _describe(path, video, [choice.frame for choice in first])
            for time_s, frame, _ in chain(first, choices):
                picture = replace(whole, time_s=time_s)
                if keep_frames:
                    keep_frame(picture, to_jpeg(frame, (picture.width, picture.height)))
                yield _record(picture, time_s, track)
    except UnusableError as error:
        yield Problem(path, error.reason, error.detail)


def open_frame(path: Path, time_s: float, panorama: bool | None) -> Picture:
    """Return the frame at a time that a `Picture.label` gives, or else the next, as an image in memory."""
    with open_video(path) as video:
        frame = video.frame_at(time_s - _LABEL_ROUNDING_S, late_s=1) if time_s <= video.duration_s else None
        if frame is None:
            raise UnusableError("no frame", f"it has no frame at {time_s:g} s", path)
        picture = replace(_describe(path, video, [frame], panorama), time_s=time_s)
        data = to_jpeg(frame, (picture.width, picture.height))
    return replace(picture, path=Path(picture.label), time_s=None, data=data)


def _sharpest(video: Video, track: VideoTrack) -> Iterator[_Choice]:
    """Yield the sharpest frame from the first half of each step, which keeps the choices apart."""
    best, start, rivals = None, None, 0
    for time_s, frame in video.frames():
        if not track.route.covers(time_s + track.offset_s):
            continue
        here = track.route.xyz(time_s + track.offset_s)
        # A straight line, since a parked receiver's jitter would add up along the path.
        moved_m = math.inf if start is None else math.dist(here, start)
        if moved_m >= STEP_M:
            if best:
                yield best
            best, start, rivals, moved_m = None, here, 0, 0
        if moved_m <= STEP_M / 2 and rivals < _MAX_RIVALS:
            rivals += 1
            rival = _Choice(time_s, frame, _sharpness(frame))
            best = rival if best is None or rival.sharpness > best.sharpness else best
    if best:
        yield best


def _sharpness(frame: VideoFrame) -> float:
    """Return the mean square of the Laplacian, at a size where sensor noise has averaged out."""
    width = min(frame.width, 640)
    height = max(frame.height * width // frame.width, 3)
    grey = frame.to_ndarray(width=max(width, 3), height=height, format="gray", interpolation="AREA").astype(
        np.float32
    )
    edges = 4 * grey[1:-1, 1:-1] - grey[:-2, 1:-1] - grey[2:, 1:-1] - grey[1:-1, :-2] - grey[1:-1, 2:]
    return float(np.mean(edges**2))


def _describe(path: Path, video: Video, frames: list[VideoFrame], stated: bool | None = None) -> Picture:
    """Return the size and projection that all of a video's frames share."""
    width, height = video.upright_size(frames[0])
    if stated is not None:
        is_panorama = stated
    elif mapping := frames[0].side_data.get("SPHERICAL"):
        if not bytes(mapping).startswith(_EQUIRECTANGULAR) or width < 1.5 * height:
            raise UnusableError(
                "unsupported format", "export this 360° video as monoscopic and equirectangular", path
            )
        is_panorama = True
    else:
        small = (
            frame.to_ndarray(width=256, height=128, format="rgb24", interpolation="AREA") for frame in frames
        )
        is_panorama = is_two_to_one(width, height) and (
            2 * sum(looks_flat(path, np.asarray(pixels, np.uint8)) for pixels in small) < len(frames)
        )
    size = video.upright_size(frames[0], _MAX_PANORAMA_PIXELS if is_panorama else _MAX_FLAT_PIXELS)
    return Picture(path, *size, Sphere() if is_panorama else None)


def _record(picture: Picture, time_s: float, track: VideoTrack) -> Record:
    content, moment_s = picture_fingerprint(picture), time_s + track.offset_s
    lat, lon = track.route.position(moment_s)
    heading_deg = track.route.heading_deg(moment_s)
    return Record(content, content, picture, lat, lon, heading_deg, captured_at=track.captured_at(time_s))


def _gaps(path: Path, track: VideoTrack, duration_s: float) -> Iterator[Problem]:
    lost_s = np.clip(np.r_[0, track.route.ends_s - track.offset_s], 0, duration_s)
    found_s = np.clip(np.r_[track.route.starts_s - track.offset_s, duration_s], 0, duration_s)
    for start_s, end_s in zip(lost_s, found_s, strict=True):
        if end_s - start_s > _REPORTED_GAP_S:
            yield Problem(path, "no fix", f"it has no position from {start_s:.0f} s to {end_s:.0f} s")
