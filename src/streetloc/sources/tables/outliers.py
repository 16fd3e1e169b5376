"""Positions that lie far from the rest of their table."""

import numpy as np

from streetloc.arrays import Floats
from streetloc.geodesy import distance_m, to_lat_lon, to_xyz
from streetloc.sources.claims import UnusableError

_MIN_REACH_M = 50_000
_REACH_IN_SPREADS = 20
_ROWS_OF_ANOTHER_TOWN = 10
_SAMPLE_ROWS = 100_000
_BLOCK_ROWS = 65_536


def find_outliers(positions: Floats) -> dict[int, UnusableError]:
    """Say, by index, what is wrong with each stray among (rows, 2) latitudes and longitudes. NaN is none."""
    rows = np.flatnonzero(~np.isnan(positions[:, 0]))
    if len(rows) < 3:
        return {}
    sample = positions[rows[:: len(rows) // _SAMPLE_ROWS + 1]]
    centre = to_lat_lon(np.median(to_xyz(*sample.T), axis=0))

    def away_m(lat_lon: Floats) -> Floats:
        return distance_m(lat_lon[:, 0], lat_lon[:, 1], *centre)

    reach_m = max(_MIN_REACH_M, _REACH_IN_SPREADS * float(np.median(away_m(sample))))
    blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
    far = np.concatenate([block[away_m(positions[block]) > reach_m] for block in blocks])
    lat, lon = positions[far].T
    swapped = (np.abs(lon) <= 90) & (away_m(positions[far, ::-1]) <= reach_m)
    _, cell, counts = np.unique(np.floor(lat) * 1000 + np.floor(lon), return_inverse=True, return_counts=True)
    away_km = away_m(positions[far]) / 1000
    errors = {}
    for stray in np.flatnonzero(swapped | (counts[cell] < _ROWS_OF_ANOTHER_TOWN)):
        place = f"{lat[stray]:.6f}, {lon[stray]:.6f} lies {away_km[stray]:,.0f} km from the other rows"
        errors[int(far[stray])] = (
            UnusableError("swapped coordinates", f"{place}; latitude and longitude look swapped")
            if swapped[stray]
            else UnusableError("far outlier", f"{place}; --keep-outliers accepts it")
        )
    return errors
