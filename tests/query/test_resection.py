import numpy as np
import pytest

from streetloc.geodesy import turn_deg
from streetloc.query.resection import Sightings, resect, stations

PANORAMAS = np.array([[-12.0, 0], [0, 0], [12, 0]])


@pytest.mark.parametrize("seed", range(8))
def test_a_camera_between_panoramas_is_recovered_despite_wrong_pairs(seed):
    random = np.random.default_rng(seed)
    east, yaw = random.uniform(3, 9) * random.choice([-1, 1]), random.uniform(-0.6, 0.6)
    plane = random.uniform([-0.5, -0.1], [0.5, 0.45], (50, 2))
    rays = np.column_stack(
        [np.sin(yaw) + plane[:, 0] * np.cos(yaw), np.cos(yaw) - plane[:, 0] * np.sin(yaw), plane[:, 1]]
    )
    points = [east, 0, 0] + rays / rays[:, 1:2] * random.uniform(9, 22, (50, 1))
    features, origins = np.repeat(np.arange(50), 3), np.tile(np.pad(PANORAMAS, ((0, 0), (0, 1))), (50, 1))
    seen = points[np.where(random.random(150) < 0.2, random.integers(50, size=150), features)] - origins
    seen /= np.linalg.norm(seen, axis=1, keepdims=True)
    sightings = Sightings(
        plane.astype("f"), features, origins.astype("f"), seen.astype("f"), np.ones(150, "f")
    )

    spots = stations(PANORAMAS, np.zeros(2))
    # Each start faces the middle of the scene, as a match by itself would suggest.
    position, found = resect(sightings, spots, np.arctan2(*(points.mean(0)[:2] - spots).T), np.zeros(2))
    assert np.linalg.norm(position - [east, 0]) < 1.5
    assert abs(turn_deg(np.degrees(yaw), np.degrees(found))) < 4


def test_stations_follow_the_street_round_a_corner():
    spots = stations(np.array([[0.0, 0], [15, 0], [0, 15]]), np.zeros(2))
    assert len(spots) > 8
    assert np.abs(spots).min(1).max() == 0
