from dataclasses import replace

import cv2
import numpy as np
import pytest

import streetloc
from streetloc.features.walls import DIRECTIONS_DEG, measure_walls, query_profile, stored_profile
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import FLAT, ViewSpec, window_camera
from streetloc.query.heading import align

VIEWS = streetloc.load_recipe("default").views
ASSUMED = Camera(336, 252, 65)


def wall_of_windows(camera, facing_deg):
    """Draw a wall 10 m away, in the direction `facing_deg`."""
    sine, cosine = np.sin(np.radians(facing_deg)), np.cos(np.radians(facing_deg))
    rays = replace(camera, width=3 * camera.width, height=3 * camera.height).rays()
    depth = 10 / np.maximum(rays @ (sine, cosine, 0), 1e-3)
    along, up = depth * (rays @ (cosine, -sine, 0)), depth * rays[..., 2]
    grey = np.uint8(220 - 160 * ((along % 3 < 2) & (up % 2.5 < 1.5) & (depth < 40)))
    small = cv2.resize(grey, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return np.dstack([small] * 3)


def apart(one, other):
    return abs((one - other + 45) % 90 - 45)


@pytest.mark.parametrize("seed", range(8))
def test_a_photo_of_unknown_tilt_is_turned_to_the_wall_that_a_panorama_saw(seed):
    random = np.random.default_rng(seed)
    frame = ViewSpec(int(random.integers(9)), VIEWS.width, VIEWS.height)
    seen_by = window_camera([frame], VIEWS)
    wall_deg, north_deg = seen_by.yaw_deg + random.uniform(-40, 40), random.uniform(0, 360)
    walls = measure_walls(frame, wall_of_windows(seen_by, wall_deg), VIEWS)
    assert apart(int(walls[0, 0]), wall_deg) < 4

    yaw_deg = wall_deg + random.uniform(-35, 35)
    camera = Camera(336, 252, random.uniform(55, 68), yaw_deg, random.uniform(0, 20), random.uniform(-3, 3))
    photo = query_profile({ViewSpec(FLAT, 336, 252): wall_of_windows(camera, wall_deg)}, VIEWS, ASSUMED)
    guess_deg = north_deg + yaw_deg + random.choice([-20, 20])
    found = align(guess_deg, photo, stored_profile(walls, np.ones(1), north_deg))
    assert abs(found - north_deg - yaw_deg) < 6


def test_a_photo_without_edges_keeps_its_heading():
    photo = query_profile({ViewSpec(FLAT, 336, 252): np.zeros((252, 336, 3), np.uint8)}, VIEWS, ASSUMED)
    assert align(123, photo, 9.0 * (DIRECTIONS_DEG == 10)) == 123
