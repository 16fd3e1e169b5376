from types import SimpleNamespace

import numpy as np
import pytest

from streetloc.geodesy import distance_m, move, turn_deg
from streetloc.query.pose import estimate_pose
from streetloc.query.ranking import Ranked

LAT_LON = np.column_stack(move(-33.9, 179.9999, [[0, 0], [20, 0], [0, 900]]))
MIDDLE = range(7 * 12, 9 * 12)


def index(heading_deg):
    record = SimpleNamespace(heading_deg=heading_deg, picture=SimpleNamespace(sphere=None))
    return SimpleNamespace(lat_lon=LAT_LON, record=lambda _: record)


def test_the_position_is_the_mean_of_the_nearby_candidates_alone(matched):
    pose = estimate_pose(index(None), [Ranked(n, 5, 5, [matched(n, MIDDLE)]) for n in range(3)], {})
    assert distance_m(pose.lat, pose.lon, *move(*LAT_LON[0], [10, 0])) < 0.01
    assert pose.spread_m == pytest.approx(10, abs=0.01)
    assert pose.heading_deg is None


@pytest.mark.parametrize("turn", [-15, 0, 15])
def test_a_photo_whose_centre_lies_right_in_the_reference_faces_further_right(matched, turn):
    shift = matched(0, []).query.camera.focal_px * np.tan(np.radians(turn))
    pose = estimate_pose(index(350), [Ranked(0, 5, 5, [matched(0, MIDDLE, shift=shift)])], {})
    assert abs(turn_deg(350 + turn, pose.heading_deg)) < 0.5
