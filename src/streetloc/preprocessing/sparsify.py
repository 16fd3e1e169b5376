"""Thin pictures to a minimum spacing along the roads.

Pictures are taken newest first, and one is kept unless a kept one stands in for it. Whether one stands in
for another depends on those two alone, which is what lets an interrupted build reach the same result.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.errors import InputError
from streetloc.geodesy import to_xyz, turn_deg
from streetloc.preprocessing.road_matching import match_roads
from streetloc.preprocessing.roads import Roads
from streetloc.sources.record import Record

_DUPLICATE_M = 1.5
_DUPLICATE_DEG = 10.0
_ALL_ROUND = 0.9
# Pictures taken exactly at the spacing must not be halved because their coordinates were rounded.
_ROUNDING = 0.998
# Bounds the pairs in memory when thousands of pictures share one spot.
_BATCH = 1024
_CELL_HASH = (73_856_093, 19_349_663, 83_492_791)

_PairTest = Callable[[Ints, Ints], Mask]


@dataclass(frozen=True, slots=True, eq=False)
class Spots:
    """Where, which way and when pictures were taken. An unknown heading or time is NaN.

    `sweep` is the share of the full circle that a panorama covers, and 0 for a flat photo.
    """

    lat: Floats
    lon: Floats
    sweep: Floats
    heading_deg: Floats
    time_s: Floats


def sparsify(
    records: Sequence[Record], spacing_m: float, roads: Roads | None, kept: Sequence[Record] = ()
) -> Mask:
    """Return True for each record to index. `kept` are indexed already, and new ones give way to them."""
    everything = [*kept, *records]
    spheres = [record.picture.sphere for record in everything]
    spots = Spots(
        lat=np.array([record.lat for record in everything], float),
        lon=np.array([record.lon for record in everything], float),
        sweep=np.array([sphere.width if sphere else 0 for sphere in spheres], float),
        heading_deg=np.array([record.heading_deg for record in everything], float),
        time_s=np.array([to_seconds(record.captured_at) for record in everything], float),
    )
    return thin(spots, spacing_m, roads, np.arange(len(everything)) < len(kept))[len(kept) :]


def to_seconds(captured_at: str | None) -> float:
    """Return an ISO 8601 time in seconds since 1970, or NaN. One with no zone counts as UTC."""
    try:
        time = datetime.fromisoformat(captured_at) if captured_at else None
    except ValueError:
        time = None
    return math.nan if time is None else (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def check_spacing(spacing_m: float) -> None:
    """Raise `InputError` unless `spacing_m` is a distance."""
    if not 0 <= spacing_m < math.inf:
        raise InputError(f"the spacing must be 0 or more metres, not {spacing_m}")


def thin(spots: Spots, spacing_m: float, roads: Roads | None = None, fixed: Mask | None = None) -> Mask:
    """Return True for each spot to keep. Those marked in `fixed` stay whatever is near them."""
    check_spacing(spacing_m)
    keep = np.ones(len(spots.lat), bool)
    fixed = ~keep if fixed is None else fixed
    if spacing_m == 0 or fixed.all():
        return keep
    xyz = to_xyz(spots.lat, spots.lon)
    match = None if roads is None else match_roads(xyz, roads)

    def same_road(a: Ints, b: Ints) -> Mask:
        if match is None:
            return np.ones(len(a), bool)
        # Where levels cross, position cannot tell them apart, but the line of travel can.
        crosswise = np.abs(np.sin(np.radians(spots.heading_deg[a] - spots.heading_deg[b])))
        alike = np.where(np.isnan(crosswise), match.doubtful[a] == match.doubtful[b], crosswise < 0.5)
        return np.asarray(match.connected(a, b) & (alike | ~(match.doubtful[a] | match.doubtful[b])))

    def same_view(a: Ints, b: Ints) -> Mask:
        turn = np.abs(turn_deg(spots.heading_deg[a], spots.heading_deg[b]))
        return np.asarray((turn <= _DUPLICATE_DEG) & same_road(a, b))

    # NaN sorts last. Sweeping across ties packs a street evenly and makes the input's order irrelevant.
    # The sweep is slanted because a street square to it is met in random order, and many follow the compass.
    order = np.lexsort((spots.lat + 0.6 * spots.lon, -spots.time_s))
    # Partial panoramas are in neither group: their headings do not say which way they face.
    for group, radius_m, alike in (
        (spots.sweep >= _ALL_ROUND, spacing_m * _ROUNDING, same_road),
        ((spots.sweep == 0) & ~np.isnan(spots.heading_deg), min(spacing_m, _DUPLICATE_M), same_view),
    ):
        queue = order[(group & ~fixed)[order]]
        keep[queue] = _choose(xyz, queue, np.flatnonzero(group & fixed), radius_m, alike)[queue]
    return keep


def _choose(xyz: Floats, queue: Ints, fixed: Ints, radius_m: float, alike: _PairTest) -> Mask:
    """Keep each spot of `queue` in turn, unless one that is kept, near and alike came before it."""
    from rtree.index import Index, Property
    from scipy.spatial import KDTree

    keep = np.zeros(len(xyz), bool)
    if not len(queue):
        return keep

    def stands_in(a: Ints, b: Ints) -> Mask:
        return np.asarray((np.linalg.norm(xyz[a] - xyz[b], axis=1) < radius_m) & alike(a, b))

    # Every visit copies a whole node, so small nodes are much faster than the default 100 entries.
    shape = Property(dimension=3, leaf_capacity=16, index_capacity=16, near_minimum_overlap_factor=8)
    kept = Index(*([(fixed, xyz[fixed], xyz[fixed])] if len(fixed) else []), properties=shape)
    # What stood in for one spot in a grid cell usually does for the next, which spares most R-tree searches.
    guess = np.full(2 * len(xyz) + 1, -1)
    cell = (xyz // max(radius_m * 0.7, 1)).astype(np.int64) @ _CELL_HASH % len(guess)
    for waiting in np.split(queue, range(_BATCH, len(queue), _BATCH)):
        guessed = guess[cell[waiting]]
        batch = waiting[(guessed < 0) | ~stands_in(waiting, guessed)]
        boxes = xyz[batch] - radius_m, xyz[batch] + radius_m
        neighbours, counts = kept.intersection_v(*boxes)  # type: ignore[no-untyped-call]
        askers = np.repeat(batch, counts.astype(int))
        covered = stands_in(askers, neighbours)
        guess[cell[askers[covered]]] = neighbours[covered]
        keep[batch] = True
        keep[askers[covered]] = False
        rest = batch[keep[batch]]
        pairs = KDTree(xyz[rest]).query_pairs(radius_m, output_type="ndarray")
        pairs = pairs[stands_in(*rest[pairs.T])]
        earlier, later = rest[pairs[np.argsort(pairs[:, 0])].T]
        for a, b in zip(earlier.tolist(), later.tolist(), strict=True):
            if keep[a]:
                keep[b] = False
        for spot in rest[keep[rest]].tolist():
            kept.insert(spot, xyz[spot].tolist())
            guess[cell[spot]] = spot
    return keep
