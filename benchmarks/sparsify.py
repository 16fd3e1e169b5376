"""Time thinning a metropolis of panoramas along real roads, against a SciPy KD-tree of the same points.

python benchmarks/sparsify.py ROADS [--points N]
"""

import argparse
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetloc.geodesy import to_lat_lon, to_xyz
from streetloc.preprocessing.road_matching import SAMPLE_STEP_M, sample_segments
from streetloc.preprocessing.roads import Roads, read_roads
from streetloc.preprocessing.sparsify import sparsify
from streetloc.sources.record import Picture, Record, Sphere


def road_samples(roads: Roads) -> np.ndarray:
    """Return Earth-centred points along every road."""
    vertices = to_xyz(roads.lat, roads.lon)
    first = np.setdiff1d(np.arange(len(vertices)), roads.offsets[1:] - 1)
    return sample_segments(vertices[first], vertices[first + 1] - vertices[first])[0]


def tile(roads: Roads, copies: int) -> Roads:
    """Lay copies of the roads side by side."""
    shifts = np.arange(copies)[:, None]
    offsets = np.append(0, roads.offsets[1:] + shifts * len(roads.lat))
    lon = (roads.lon + shifts * np.ptp(roads.lon) * 1.01).ravel()
    return Roads(np.tile(roads.lat, copies), lon, offsets, np.tile(roads.level, copies))


def main() -> None:
    """Print both times, the best of three each, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roads", type=Path)
    parser.add_argument("--points", type=int, default=337_323)
    parser.add_argument("--copies", type=int, help="of the roads; by default, enough for a point every 2.5 m")
    options = parser.parse_args()

    roads = read_roads(options.roads)
    copies = options.copies or max(1, round(options.points * 2.5 / SAMPLE_STEP_M / len(road_samples(roads))))
    roads = tile(roads, copies)
    samples, rng = road_samples(roads), np.random.default_rng(0)
    lat, lon = to_lat_lon(rng.choice(samples, options.points) + rng.normal(0, 1.5, (options.points, 3)))
    times = (datetime.fromtimestamp(s, UTC).isoformat() for s in rng.uniform(1.4e9, 1.7e9, options.points))
    picture, points = Picture(Path("panorama.jpg"), 2048, 1024, Sphere()), to_xyz(lat, lon)
    records = [
        Record(str(i), str(i), picture, *place, captured_at=when)
        for i, (*place, when) in enumerate(zip(lat.tolist(), lon.tolist(), times, strict=True))
    ]

    tree_s = thin_s = np.inf
    for _ in range(3):
        start = time.process_time()
        KDTree(samples).query(points)
        middle = time.process_time()
        keep = sparsify(records, 10, roads)
        tree_s, thin_s = min(tree_s, middle - start), min(thin_s, time.process_time() - middle)
    print(f"{copies} copies of the roads, {len(samples):,} samples; kept {keep.sum():,} of {len(keep):,}")
    print(f"KD-tree {tree_s:.2f} s, sparsify {thin_s:.2f} s of processor time: {thin_s / tree_s:.1f}x")


if __name__ == "__main__":
    main()
