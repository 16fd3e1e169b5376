"""Placing photos on a GPX track by their time."""

from array import array
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml.ElementTree import iterparse

from streetloc.errors import InputError
from streetloc.sources.claims import UnusableError
from streetloc.sources.coordinates import checked
from streetloc.sources.documents import reading
from streetloc.sources.limits import MAX_DOCUMENT_BYTES
from streetloc.sources.route import Route


class Track:
    """A track's timed points. See `SourceOptions` for the clock offset and the gap."""

    def __init__(self, path: Path, clock_offset_s: float | None, max_gap_s: float) -> None:
        points = np.reshape(_read_points(path), (-1, 3))
        if not len(points):
            raise InputError(f"{path}: it has no track points with a time")
        self.route, self._clock_offset_s = Route(points, max_gap_s), clock_offset_s
        self.span = " to ".join(map(utc_text, self.route.times_s[[0, -1]]))

    def position_at(self, captured_at: str | None) -> tuple[float, float]:
        """Interpolate between the points before and after a photo's ISO 8601 time."""
        time_s = self.utc_s(captured_at)
        if self.route.covers(time_s):
            return self.route.position(time_s)
        if (gap_s := self.route.gap_s(time_s)) < np.inf:
            raise UnusableError("off the track", f"taken in a {gap_s:.0f} s gap in the track; see --gpx-gap")
        raise UnusableError("off the track", f"taken at {utc_text(time_s)}, outside the track ({self.span})")

    def utc_s(self, captured_at: str | None) -> float:
        """Return the Unix time of what the camera's clock showed."""
        if captured_at is None or "T" not in captured_at:
            raise UnusableError("no position", "it has no position, and no time to look up in the track")
        time = datetime.fromisoformat(captured_at)
        if self._clock_offset_s is not None:
            return time.replace(tzinfo=UTC).timestamp() - self._clock_offset_s
        if time.tzinfo is None:
            raise UnusableError(
                "no time zone", "its time has no zone; give the camera's, like --clock-offset +02:00"
            )
        return time.timestamp()


def utc_text(time_s: float) -> str:
    """Write a Unix time in ISO 8601."""
    return f"{np.datetime64(int(time_s), 's')}Z"


def _read_points(path: Path) -> array[float]:
    """Return each timed point's Unix time, latitude and longitude in turn."""
    points, count = array("d"), 0
    with reading(path, MAX_DOCUMENT_BYTES, ParseError, LookupError), path.open("rb") as file:
        for _, element in iterparse(file):
            if element.tag.rpartition("}")[2] != "trkpt":
                continue
            count += 1
            try:
                position = checked(float(element.get("lat", "")), float(element.get("lon", "")))
                if position and (text := element.findtext("{*}time", "").strip()):
                    time = datetime.fromisoformat(text)
                    # GPX times are UTC whether or not they say so.
                    points.extend((time.replace(tzinfo=time.tzinfo or UTC).timestamp(), *position))
            except (ValueError, UnusableError) as error:
                raise InputError(f"{path}: track point {count}: {error}") from None
            element.clear()
    return points
