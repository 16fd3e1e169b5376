"""Where a camera was, and which way it moved, between timed positions."""

import numpy as np

from streetloc.arrays import Floats
from streetloc.geodesy import east_north_axes, to_lat_lon, to_xyz

_CHORD_M = 4.0
"""Over a shorter distance, a receiver's noise would set the heading."""
_CHORD_REACHES_S = (0.25, 0.5, 1, 2, 4, 8)


class Route:
    """`points` (n, 3) hold a time in seconds, a latitude and a longitude. Gaps over `max_gap_s` are not bridged."""

    def __init__(self, points: Floats, max_gap_s: float) -> None:
        self.times_s, lat, lon = points[np.argsort(points[:, 0], kind="stable")].T.copy()
        self._xyz, self._max_gap_s = to_xyz(lat, lon), max_gap_s
        breaks = np.flatnonzero(np.diff(self.times_s) > max_gap_s)
        self.starts_s, self.ends_s = self.times_s[np.r_[0, breaks + 1]], self.times_s[np.r_[breaks, -1]]

    def gap_s(self, time_s: float) -> float:
        """Return the time between the points around a moment: 0 at a point, infinite outside the route."""
        if not self.times_s[0] <= time_s <= self.times_s[-1]:
            return np.inf
        after = self.times_s.searchsorted(time_s)
        return float(self.times_s[after] - self.times_s[after - 1]) if self.times_s[after] > time_s else 0.0

    def covers(self, time_s: float) -> bool:
        """Say whether the position at a moment is known. The methods below need it to be."""
        gap_s = self.gap_s(time_s)
        return gap_s < np.inf and gap_s <= self._max_gap_s

    def xyz(self, time_s: float) -> Floats:
        """Return Earth-centred coordinates."""
        after = self.times_s.searchsorted(time_s)
        share = (self.times_s[after] - time_s) / (self.gap_s(time_s) or 1)
        return np.asarray(self._xyz[after] + (self._xyz[after - 1] - self._xyz[after]) * share)

    def position(self, time_s: float) -> tuple[float, float]:
        """Return the latitude and longitude."""
        lat, lon = to_lat_lon(self.xyz(time_s))
        return float(lat), float(lon)

    def heading_deg(self, time_s: float) -> float | None:
        """Return the direction of travel, or None where the camera barely moved."""
        stretch = self.ends_s.searchsorted(time_s)
        for reach_s in _CHORD_REACHES_S:
            before, after = (
                max(time_s - reach_s, self.starts_s[stretch]),
                min(time_s + reach_s, self.ends_s[stretch]),
            )
            east, north = east_north_axes(*self.position(time_s)) @ (self.xyz(after) - self.xyz(before))
            if np.hypot(east, north) >= _CHORD_M:
                return round(float(np.degrees(np.arctan2(east, north))), 1) % 360
        return None
