"""What the map reads of an index. Places and roads are little-endian doubles, latitude then longitude."""

from dataclasses import asdict
from typing import Any

import numpy as np

from streetloc.city.districts import commit_id
from streetloc.city.streets import streets_of
from streetloc.index_build.index import Index
from streetloc.index_build.summary import info

# A road file may cover a country.
_MARGIN_DEG = 0.02
_SUMMED = ("images", "panoramas", "views", "shard_bytes", "total_bytes")
_OF_ANY = ("has_roads", "outgrown", "unfinished_refit")


def summary(index: Index) -> dict[str, Any]:
    """Return what `info` says of an index, or of a folder's indexes together."""
    parts = [asdict(info(own.folder)) for own in index.districts]
    return (
        parts[0]
        | {name: sum(part[name] for part in parts) for name in _SUMMED}
        | {name: any(part[name] for part in parts) for name in _OF_ANY}
        | {"terms": "; ".join(dict.fromkeys(part["terms"] for part in parts)), "districts": len(parts)}
        | {"has_street_names": streets_of(index).has_names, "commit": commit_id(index)}
    )


def places(index: Index) -> bytes:
    """Return each reference's position."""
    return index.lat_lon.astype("<f8").tobytes()


def roads(index: Index) -> bytes:
    """Return the vertices of the roads around the places. A pair of NaNs ends each road."""
    stored = streets_of(index)
    if not stored.names:
        return b""
    vertices, starts = stored.lat_lon, stored.offsets[:-1]
    near = (np.maximum.reduceat(vertices, starts) >= index.lat_lon.min(0) - _MARGIN_DEG) & (
        np.minimum.reduceat(vertices, starts) <= index.lat_lon.max(0) + _MARGIN_DEG
    )
    ended = np.insert(vertices, stored.offsets[1:], np.nan, axis=0)
    return np.asarray(ended[np.repeat(near.all(1), np.diff(stored.offsets) + 1)], "<f8").tobytes()
