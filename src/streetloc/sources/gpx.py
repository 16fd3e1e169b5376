"""Placing photos on a GPX track by their time."""

from array import array
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml.ElementTree import iterparse

from streetloc.errors import InputError
from streetloc.geodesy import to_lat_lon, to_xyz
from streetloc.sources.coordinates import checked
from streetloc.sources.documents import reading
from streetloc.sources.entry import UnusableError
from streetloc.sources.limits import MAX_DOCUMENT_BYTES


class Track:
    """A track's timed points. See `SourceOptions` for the clock offset and the gap."""

    def __init__(self, path: Path, clock_offset_s: float | None, max_gap_s: float) -> None:
        points = np.reshape(_read_points(path), (-1, 3))
        if not len(points):
            raise InputError(f"{path}: it has no track points with a time")
        self._times_s, lat, lon = points[np.argsort(points[:, 0], kind="stable")].T.copy()
        self._xyz = to_xyz(lat, lon)
        self._clock_offset_s, self._max_gap_s = clock_offset_s, max_gap_s

    def position_at(self, captured_at: str | None) -> tuple[float, float]:
        """Interpolate between the points before and after a photo's ISO 8601 time."""
        time_s, times_s = self._utc_s(captured_at), self._times_s
        if not times_s[0] <= time_s <= times_s[-1]:
            span = f"{_utc_text(times_s[0])} to {_utc_text(times_s[-1])}"
            raise UnusableError("off the track", f"taken at {_utc_text(time_s)}, outside the track ({span})")
        after = int(times_s.searchsorted(time_s))
        xyz = self._xyz[after]
        if times_s[after] > time_s:
            gap_s = times_s[after] - times_s[after - 1]
            if gap_s > self._max_gap_s:
                raise UnusableError(
                    "off the track", f"taken in a {gap_s:.0f} s gap in the track; see --gpx-gap"
                )
            xyz = xyz + (self._xyz[after - 1] - xyz) * (times_s[after] - time_s) / gap_s
        lat, lon = to_lat_lon(xyz)
        return float(lat), float(lon)

    def _utc_s(self, captured_at: str | None) -> float:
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


def _utc_text(time_s: float) -> str:
    return f"{np.datetime64(int(time_s), 's')}Z"


def _read_points(path: Path) -> "array[float]":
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
