"""An index's places and roads, as the map reads them: little-endian doubles, latitude then longitude."""

import hashlib

import numpy as np
from safetensors.numpy import load_file

from streetloc.index_build.files import from_arrays
from streetloc.index_build.index import Index
from streetloc.index_build.store import reporting_damage
from streetloc.preprocessing.roads import Roads

# A road file may cover a country.
_MARGIN_DEG = 0.02


def commit_id(index: Index) -> str:
    """Return a name that changes whenever the index does."""
    return hashlib.sha256(repr(index.manifest).encode()).hexdigest()[:16]


def places(index: Index) -> bytes:
    """Return each reference's position."""
    return index.lat_lon.astype("<f8").tobytes()


def roads(index: Index) -> bytes:
    """Return the vertices of the roads around the places. A pair of NaNs ends each road."""
    if not index.manifest.roads:
        return b""
    with reporting_damage(index.folder):
        stored: Roads = from_arrays(Roads, load_file(index.folder / index.manifest.roads))
    vertices, starts = np.stack([stored.lat, stored.lon], axis=1), stored.offsets[:-1]
    near = (np.maximum.reduceat(vertices, starts) >= index.lat_lon.min(0) - _MARGIN_DEG) & (
        np.minimum.reduceat(vertices, starts) <= index.lat_lon.max(0) + _MARGIN_DEG
    )
    ended = np.insert(vertices, stored.offsets[1:], np.nan, axis=0)
    return np.asarray(ended[np.repeat(near.all(1), np.diff(stored.offsets) + 1)], "<f8").tobytes()
