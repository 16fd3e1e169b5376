import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from streetloc.demo.canvas import plain
from streetloc.demo.light import EVENING, NOON
from streetloc.demo.panels import Label, Site
from streetloc.demo.scene import Scene, panorama_rays
from streetloc.demo.town import Town
from streetloc.preprocessing.projection import Camera, cut_views
from streetloc.sources.record import Sphere

MAST = (25, 0, 2.5)
ORIGIN = Site(np.zeros(3), np.array([1.0, 0, 0]))


@pytest.fixture(scope="module")
def town():
    return Town.from_seed(0)


@pytest.fixture(scope="module")
def scene(town):
    return Scene(town, NOON, 0)


@pytest.fixture(scope="module")
def yard():
    """Level ground and one wall, 8 m high, which runs from (0, 10) to (10, 10) and faces south."""
    grey = plain((128, 128, 128))
    ground = ORIGIN.at(-50, 0).slope(100, (-50, 0), (50, 0), grey, Label.ROAD)
    faces = [site.upright(10, 8, grey, Label.BUILDING) for site in (ORIGIN.at(0, 10), ORIGIN.at(10, 10, 180))]
    return Scene(Town([], [], [ground, *faces]), NOON, 0)


def difference(a, b):
    return cv2.absdiff(cv2.blur(a, (3, 3)), cv2.blur(b, (3, 3))).mean()


def test_a_wall_lies_at_its_bearings_in_a_panorama(yard):
    # From the origin it spans bearings 0 to 45, and the centre column, 180, looks along 300.
    labels = yard.render((0, 0, 2), panorama_rays(360, 300)).labels
    assert np.flatnonzero(labels[89] == Label.BUILDING).tolist() == list(range(240, 285))
    # Due north it reaches atan(6 / 10) = 31.0 degrees up and atan(2 / 10) = 11.3 down.
    assert np.flatnonzero(labels[:, 240] == Label.BUILDING).tolist() == list(range(59, 101))


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.floats(-5, 15), st.floats(-20, 9), st.floats(0.5, 30), st.floats(-90, 90), st.floats(-90, 60))
def test_depth_is_the_distance_to_the_first_plane_met(yard, x, y, z, yaw, pitch):
    origin, rays = np.array([x, y, z]), Camera(75, 41, 80, yaw, pitch, 10).rays()
    expected = np.full(rays.shape[:2], np.inf)
    for axis, level, low, high in [(2, 0, (-50, -50, -1), (50, 50, 1)), (1, 10, (0, 9, 0), (10, 11, 8))]:
        distance = (level - origin[axis]) / (rays[..., axis] + 1e-12)
        points = origin + distance[..., None] * rays
        met = (distance > 0) & ((points >= low) & (points <= high)).all(axis=-1)
        expected = np.minimum(expected, np.where(met, distance, np.inf))
    # A ray that grazes an edge may fall either side of it.
    assert np.isclose(yard.render(origin, rays).depth_m, expected, rtol=1e-4).mean() > 0.999


def test_a_shadow_falls_away_from_the_sun(yard):
    # The noon sun throws the top of the wall 3.6 m west and 4.8 m north.
    def brightness(x, y):
        return yard.render((x, y, 1), np.array([[[0, 0, -1.0]]])).pixels.mean()

    assert brightness(-2, 14) == brightness(5, 14.4) < 0.8 * brightness(5, 9)
    assert brightness(5, 15.2) == brightness(9, 14) == brightness(5, 9)


def test_a_street_has_road_below_sky_above_and_buildings_8_m_to_the_side(scene):
    frame = scene.render(MAST, panorama_rays(720, 0))
    assert (frame.labels[-1] == Label.ROAD).all()
    assert (frame.labels[0] == Label.SKY).all()
    assert np.isinf(frame.depth_m[0]).all()
    sideways_m = frame.depth_m[175] * np.abs(np.cos(np.radians(np.arange(720) / 2 + 0.25)))
    assert np.median(sideways_m[frame.labels[175] == Label.BUILDING]) == pytest.approx(8, abs=0.05)
    assert {Label.PAVEMENT, Label.VEGETATION, Label.POLE, Label.CAR} <= set(frame.labels.flat)


def test_light_changes_colours_and_traffic_changes_cars_but_buildings_stay(town, scene):
    scenes = scene, Scene(town, EVENING, 0), Scene(town, NOON, 1)
    first, evening, later = (each.render(MAST, panorama_rays(256, 0)) for each in scenes)
    np.testing.assert_array_equal(first.depth_m, evening.depth_m)
    assert difference(first.pixels, evening.pixels) > 10
    assert ((first.labels == Label.CAR) != (later.labels == Label.CAR)).mean() > 0.005
    both = (first.labels == Label.BUILDING) & (later.labels == Label.BUILDING)
    assert both.mean() > 0.1
    np.testing.assert_array_equal(first.pixels[both], later.pixels[both])


def test_the_seed_decides_the_town(scene):
    other = Scene(Town.from_seed(1), NOON, 0)
    assert difference(*(each.render(MAST, Camera(64, 48, 60).rays()).pixels for each in (scene, other))) > 10


@pytest.mark.parametrize(
    "sphere", [Sphere(), Sphere(pitch_deg=12, roll_deg=-20), Sphere(0.75, 0.125, 0.75, 0.625, -6, 9)]
)
def test_a_view_cut_from_a_panorama_equals_the_direct_photo(scene, sphere):
    heading, width = 70, 1024
    pose = Rotation.from_euler("ZXY", [-heading, sphere.pitch_deg, sphere.roll_deg], degrees=True)
    full = scene.render(MAST, panorama_rays(width, 0) @ pose.as_matrix().T).pixels
    top, rows = round(sphere.top * width / 2), round(sphere.height * width / 2)
    crop = np.roll(full, -round(sphere.left * width), axis=1)[top : top + rows, : round(sphere.width * width)]
    fov = 2 * math.degrees(math.atan(60 * math.tau / width))
    for yaw in (180, 280):
        (view,) = cut_views(crop, sphere, [Camera(120, 160, fov, yaw, 8)])
        direct, turned = (
            scene.render(MAST, Camera(120, 160, fov, heading + yaw + error, 8).rays()).pixels
            for error in (0, 0.5)
        )
        assert difference(view, direct) < min(3, difference(view, turned) / 2)
