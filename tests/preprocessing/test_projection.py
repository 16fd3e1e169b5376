import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from streetloc.preprocessing.projection import Camera, cut_views, pixels_needed
from streetloc.sources.record import Sphere

NINE = [Camera(168, 280, 40, yaw, 8) for yaw in range(0, 360, 40)]
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def pose(yaw, pitch, roll):
    return Rotation.from_euler("ZXY", [-yaw, pitch, roll], degrees=True)


def compass(width, height):
    """A panorama whose colours spell each pixel's direction."""
    lon = ((np.arange(width) + 0.5) / width - 0.5) * math.tau
    lat = (0.5 - (np.arange(height)[:, None] + 0.5) / height) * math.pi
    rays = np.broadcast_arrays(np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat))
    return np.rint(127.5 + 127 * np.stack(rays, axis=-1)).astype(np.uint8)


COMPASS = compass(720, 360)


def spot(lon, lat):
    """A black panorama of four pixels a degree, with one white spot."""
    pixels = np.zeros((720, 1440, 3), np.uint8)
    x, y = (lon + 180) * 4, (90 - lat) * 4
    pixels[y - 3 : y + 3, np.arange(x - 3, x + 3) % 1440] = 255
    return pixels


def centroid(view):
    moments = cv2.moments(view[..., 0])
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def test_the_field_of_view_spans_the_outer_pixel_edges():
    camera = Camera(200, 100, 90, yaw_deg=90)
    assert camera.focal_px == pytest.approx(100)
    half = math.sqrt(0.5)
    np.testing.assert_allclose(camera.rays_at([-0.5, 199.5], 49.5), [[half, half, 0], [half, -half, 0]])


@quick
@given(st.floats(-360, 360), st.floats(-90, 90), st.floats(-180, 180))
def test_a_camera_turns_as_the_photo_sphere_specification_says(yaw, pitch, roll):
    expected = pose(yaw, pitch, roll).apply(Camera(5, 3, 60).rays().reshape(-1, 3))
    np.testing.assert_allclose(Camera(5, 3, 60, yaw, pitch, roll).rays().reshape(-1, 3), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("lon", "lat", "sphere", "yaw", "right_deg", "up_deg"),
    [
        (100, 0, Sphere(), 90, 10, 0),
        (-90, 12, Sphere(), 270, 0, 12),
        (180, 0, Sphere(), 180, 0, 0),
        (0, 0, Sphere(pitch_deg=10), 0, 0, 10),
        (180, 0, Sphere(pitch_deg=10), 180, 0, -10),
        (90, 0, Sphere(roll_deg=10), 90, 0, -10),
        (0, 0, Sphere(pitch_deg=15, roll_deg=40), 0, 0, 15),
    ],
)
def test_a_landmark_appears_at_its_bearing(lon, lat, sphere, yaw, right_deg, up_deg):
    (view,) = cut_views(spot(lon, lat), sphere, [Camera(169, 281, 40, yaw)])
    focal = 84.5 / math.tan(math.radians(20))
    expected = 84 + focal * math.tan(math.radians(right_deg)), 140 - focal * math.tan(math.radians(up_deg))
    assert centroid(view) == pytest.approx(expected, abs=0.1)


@quick
@given(st.floats(-360, 360), st.floats(-90, 90), st.floats(-90, 90), st.floats(-180, 180), st.floats(20, 120))
def test_every_pixel_shows_its_own_direction(yaw, pitch, pose_pitch, pose_roll, fov):
    camera = Camera(121, 90, fov, yaw, pitch)
    (view,) = cut_views(COMPASS, Sphere(pitch_deg=pose_pitch, roll_deg=pose_roll), [camera])
    expected = pose(0, pose_pitch, pose_roll).inv().apply(camera.rays().reshape(-1, 3))
    assert np.abs(view.reshape(-1, 3) - (127.5 + 127 * expected)).max() < 3


def test_the_wrap_around_leaves_no_seam():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 400, 3), np.uint8)
    (behind,) = cut_views(pixels, Sphere(), [Camera(168, 280, 40, 180)])
    (ahead,) = cut_views(np.roll(pixels, 200, axis=1), Sphere(), [Camera(168, 280, 40)])
    assert cv2.absdiff(behind, ahead).max() <= 8


def test_the_poles_do_not_bleed_into_each_other():
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[8:] = 255
    up, down = cut_views(pixels, Sphere(), [Camera(64, 64, 40, 0, 90), Camera(64, 64, 40, 0, -90)])
    assert (up.max(), down.min()) == (0, 255)


@pytest.mark.parametrize("width", [600, 700, 832, 1000, 1664, 2500])
def test_detail_too_fine_for_the_view_turns_grey(width):
    pixels = np.zeros((width // 2, width, 3), np.uint8)
    pixels[::2, ::2] = pixels[1::2, 1::2] = 255
    (view,) = cut_views(pixels, Sphere(), [Camera(42, 70, 40, 13, 8)])
    assert view.std() < 8


def test_a_crop_is_grey_outside_and_gives_no_view_that_it_mostly_lacks():
    # Longitudes 90 to 270, across the wrap-around, and latitudes -20 to 20.
    crop = np.roll(COMPASS, 180, axis=1)[140:220, :360]
    cameras = [Camera(80, 100, 40, yaw) for yaw in (180, 85, 0)]
    behind, edge, ahead = cut_views(crop, Sphere(0.75, 140 / 360, 0.5, 80 / 360), cameras)
    assert edge is None
    assert ahead is None
    assert (behind[:5] == 128).all()
    assert (behind[-5:] == 128).all()
    assert np.abs(behind - (127.5 + 127 * cameras[0].rays()))[12:-12].max() < 2


def test_the_area_needed_matches_the_view_in_pixels_per_radian():
    camera = Camera(200, 100, 90)
    assert pixels_needed(Sphere(), camera) == pytest.approx(628.32 * 314.16, abs=2)
    assert pixels_needed(Sphere(width=0.5, height=0.25), camera) == pytest.approx(314.16 * 78.54, abs=2)


def test_threads_cut_the_same_views_as_one():
    def cut(pitch):
        return np.stack(cut_views(COMPASS, Sphere(pitch_deg=pitch), NINE))

    pitches = [0, 3, 0, 5, 3, 0]
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(cut, pitches)), [cut(pitch) for pitch in pitches])
