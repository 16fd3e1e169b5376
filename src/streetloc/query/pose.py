"""Where the camera stood and which way it faced, from the best matches."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats
from streetloc.index_build.index import Index
from streetloc.preprocessing.projection import Camera
from streetloc.query.ranking import Ranked


@dataclass(frozen=True, slots=True)
class Pose:
    """The heading is that of the photo's centre, and None where the references have none."""

    lat: float
    lon: float
    heading_deg: float | None


def estimate_pose(index: Index, ranking: list[Ranked]) -> Pose:
    """Take the best picture's position, and turn its heading by the offset of the matched features."""
    record, match = index.record(ranking[0].picture), ranking[0].matches[0]
    if record.heading_deg is None:
        return Pose(record.lat, record.lon, None)
    turn = np.exp(1j * np.radians(match.window.camera.yaw_deg - match.glimpse.camera.yaw_deg))
    if match.inliers.any():
        there = _bearings(match.window.camera, match.reference_points[match.inliers])
        turn = np.sum(
            np.exp(1j * (there - _bearings(match.glimpse.camera, match.query_points[match.inliers])))
        )
    return Pose(record.lat, record.lon, float(record.heading_deg + np.degrees(np.angle(turn))) % 360)


def _bearings(camera: Camera, points: Floats) -> Floats:
    rays = camera.rays_at(*points.T)
    return np.asarray(np.arctan2(rays[:, 0], rays[:, 1]))
