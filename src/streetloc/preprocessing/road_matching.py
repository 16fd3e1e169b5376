"""Which road each picture was taken on, found with KD-trees of points sampled along the roads."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, Ints, Mask
from streetloc.geodesy import to_xyz
from streetloc.preprocessing.roads import Roads

SAMPLE_STEP_M = 4.0
_REACH_M = 20.0
_DOUBT_M = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class RoadMatch:
    """For each position, its road's level and the ids of that road's two ends, (n, 2).

    A position off the roads is on the ground and its ends are -1. `doubtful` marks positions that lie
    almost as near to a road on another level, as under a bridge.
    """

    level: Ints
    ends: Ints
    doubtful: Mask

    def connected(self, a: Ints, b: Ints) -> Mask:
        """Say whether pairs of positions are on one level, or on roads that run into one another."""
        return np.asarray((self.level[a] == self.level[b]) | _meet(self.ends[a], self.ends[b]))


def match_roads(xyz: Floats, roads: Roads) -> RoadMatch:
    """Give each Earth-centred position, (n, 3), its nearest road within 20 m."""
    from scipy.spatial import KDTree

    vertices = to_xyz(roads.lat, roads.lon)
    road_of_vertex = np.repeat(np.arange(len(roads.level)), np.diff(roads.offsets))
    first = np.flatnonzero(road_of_vertex[:-1] == road_of_vertex[1:])
    start, span = vertices[first], vertices[first + 1] - vertices[first]
    # A road file may cover a country, so only segments that pass near a position are sampled.
    clearance_m = KDTree(xyz, balanced_tree=False).query(start + span / 2)[0]
    near = clearance_m <= np.linalg.norm(span, axis=1) / 2 + _REACH_M
    start, span, road_of_segment = start[near], span[near], road_of_vertex[first[near]]

    # Rows hold the nearest road and the nearest on any other level. Road -1 is the open ground.
    road, gap_m = np.full((2, len(xyz)), -1), np.full((2, len(xyz)), np.inf)
    for level in np.unique(roads.level[road_of_segment]):
        segments = np.flatnonzero(roads.level[road_of_segment] == level)
        found, segment, found_gap_m = _nearest_segments(xyz, start[segments], span[segments])
        gaps = np.vstack([gap_m[:, found], found_gap_m])
        best = np.argsort(gaps, axis=0, kind="stable")[:2]
        candidates = np.vstack([road[:, found], road_of_segment[segments[segment]]])
        road[:, found] = np.take_along_axis(candidates, best, axis=0)
        gap_m[:, found] = np.take_along_axis(gaps, best, axis=0)

    end_vertex = np.column_stack([roads.offsets[:-1], roads.offsets[1:] - 1])
    end_id = np.unique(roads.lat[end_vertex] + 1j * roads.lon[end_vertex], return_inverse=True)[1]
    ends = np.vstack([end_id.reshape(-1, 2), [-1, -1]])[road]
    doubtful = (gap_m[1] < gap_m[0] + _DOUBT_M) & ~_meet(ends[0], ends[1])
    return RoadMatch(np.append(roads.level, 0)[road[0]], ends[0], doubtful)


def sample_segments(start: Floats, span: Floats) -> tuple[Floats, Ints]:
    """Return points at most `SAMPLE_STEP_M` apart along segments, and the segment of each."""
    counts = (np.linalg.norm(span, axis=1) // SAMPLE_STEP_M).astype(int) + 1
    segment = np.repeat(np.arange(len(start)), counts)
    step = np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment]
    return start[segment] + span[segment] * ((step + 0.5) / counts[segment])[:, None], segment


def _nearest_segments(xyz: Floats, start: Floats, span: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the positions within reach of a segment, that segment, and the distance to it."""
    from scipy.spatial import KDTree

    samples, segment_of_sample = sample_segments(start, span)
    sample = KDTree(samples, balanced_tree=False).query(xyz, distance_upper_bound=_REACH_M)[1]
    found = np.flatnonzero(sample < len(samples))
    segment = segment_of_sample[sample[found]]
    offset, span = xyz[found] - start[segment], span[segment]
    along = np.clip(np.vecdot(offset, span) / np.maximum(np.vecdot(span, span), 1e-12), 0, 1)
    return found, segment, np.linalg.norm(offset - span * along[:, None], axis=1)


def _meet(ends_a: Ints, ends_b: Ints) -> Mask:
    return np.asarray(((ends_a == ends_b) | (ends_a == ends_b[:, ::-1])).any(axis=1))
