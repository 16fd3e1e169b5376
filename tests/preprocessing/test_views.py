import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from streetloc import InputError, load_recipe
from streetloc.preprocessing.views import (
    FLAT,
    ViewSpec,
    load_views,
    window_camera,
    window_members,
    window_points,
)
from streetloc.sources.decode import open_picture

VIEWS = load_recipe("default").views


@pytest.mark.parametrize("size", [(640, 480), (480, 640), (16, 9), (1500, 300)])
def test_a_photo_keeps_its_shape_at_the_networks_area(tmp_path, size):
    Image.new("RGB", size).save(tmp_path / "photo.png")
    [frame] = load_views(open_picture(tmp_path / "photo.png"), VIEWS)
    assert frame.slot == FLAT
    assert frame.width / frame.height == pytest.approx(size[0] / size[1], rel=0.01)
    assert frame.width * frame.height == pytest.approx(336 * 252, rel=0.01)


def test_a_sliver_is_refused(tmp_path):
    Image.new("RGB", (4000, 2)).save(tmp_path / "sliver.png")
    with pytest.raises(InputError, match="times as long"):
        load_views(open_picture(tmp_path / "sliver.png"), VIEWS)


def test_windows_wrap_round_a_panorama_and_stop_at_a_crop():
    frames = [ViewSpec(slot, 168, 280) for slot in (0, 1, 2, 7, 8)]
    assert [window_members(frames, first, 2) for first in range(5)] == [[0, 1], [1, 2], [2], [3, 4], [4, 0]]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 8), st.floats(0, 1), st.floats(0, 1))
def test_a_point_keeps_its_direction_in_a_window(slot, x, y):
    frames = [ViewSpec(slot, 168, 280), ViewSpec((slot + 1) % 9, 168, 280)]
    points = window_points(frames, [np.array([[x, y]])] * 2, VIEWS)
    focal, pitch = 84 / np.tan(np.radians(20)), np.radians(8)
    right, up = (x - 0.5) * 168, (0.5 - y) * 280
    bearing = np.degrees(np.arctan2(right, focal * np.cos(pitch) - up * np.sin(pitch)))
    rays = window_camera(frames, VIEWS).rays_at(*points.T)
    error = np.degrees(np.arctan2(rays[:, 0], rays[:, 1])) - (bearing + 40 * np.array([slot, slot + 1]))
    np.testing.assert_allclose((error + 180) % 360, 180, atol=0.05)
