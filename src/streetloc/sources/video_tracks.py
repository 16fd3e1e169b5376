"""A video's route on its own clock, from its telemetry or from a GPX track."""

from array import array
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streetloc.sources.claims import UnusableError
from streetloc.sources.gpx import Track, utc_text
from streetloc.sources.route import Route
from streetloc.sources.telemetry import read_fixes
from streetloc.sources.video import Video, open_video

_MAX_GAP_S = 2.5
_SAME_LENGTH_S = 2


class VideoTrack(NamedTuple):
    """`offset_s` takes a frame's time to the route's. `started` is the time of the first frame."""

    route: Route
    offset_s: float
    started: datetime | None

    def captured_at(self, time_s: float) -> str | None:
        """Return a frame's time in ISO 8601."""
        return (
            (self.started + timedelta(seconds=time_s)).isoformat(timespec="seconds") if self.started else None
        )


def read_video_track(path: Path, gpx: Track | None) -> VideoTrack:
    """Return the video's own track, or else its place in `gpx`. Raises `UnusableError` where it has neither."""
    with open_video(path) as video:
        if own := _embedded(video):
            return own
        if gpx is None:
            raise UnusableError("no position", "it has no GPS track with a fix; give one with --gpx")
        return _aligned(video, gpx)


def _embedded(video: Video) -> VideoTrack | None:
    from av.stream import Discard

    points, started = array("d"), None
    for stream in video.container.streams:
        if stream.type != "data":
            stream.discard = Discard.all  # Their bytes are then never read.
    for packet in video.container.demux(video.container.streams.data) if video.container.streams.data else ():
        if packet.pts is not None and packet.time_base:
            start_s, duration_s = (
                float(ticks * packet.time_base) for ticks in (packet.pts, packet.duration or 0)
            )
            for fix in read_fixes(bytes(packet), start_s - video.origin_s, duration_s):
                points.extend((fix.time_s, fix.lat, fix.lon))
                started = started or (fix.utc and fix.utc - timedelta(seconds=fix.time_s))
    if not points:
        return None
    # The few cameras that log less than once a second need wider gaps bridged.
    usual_step_s = float(np.median(np.diff(points[::3]))) if len(points) > 9 else 0
    route = Route(np.reshape(points, (-1, 3)), max(_MAX_GAP_S, 1.5 * usual_step_s))
    return VideoTrack(route, 0, started or _tagged_start(video))


def _aligned(video: Video, gpx: Track) -> VideoTrack:
    first_s, last_s = gpx.route.times_s[[0, -1]].tolist()
    if started := _tagged_start(video):
        start_s = gpx.utc_s(started.isoformat())
    elif abs(last_s - first_s - video.duration_s) <= _SAME_LENGTH_S:
        start_s = first_s
    else:
        raise UnusableError(
            "no position",
            f"it has no start time, and lasts {video.duration_s:.0f} s to the track's {last_s - first_s:.0f} s; "
            "set its CreateDate tag, or cut the track to the same span",
        )
    if not first_s - video.duration_s < start_s < last_s:
        raise UnusableError(
            "off the track",
            f"it starts at {utc_text(start_s)}, outside the track ({gpx.span}); see --clock-offset",
        )
    return VideoTrack(gpx.route, start_s, datetime.fromtimestamp(start_s, UTC))


def _tagged_start(video: Video) -> datetime | None:
    tags = video.container.metadata
    with suppress(KeyError, OverflowError, ValueError):
        time = datetime.fromisoformat(tags.get("com.apple.quicktime.creationdate") or tags["creation_time"])
        # Android stamps a video when it closes the file.
        return time - timedelta(seconds=video.duration_s) if "com.android.version" in tags else time
    return None
