import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from streetloc.geodesy import distance_m, move, turn_deg

WGS84 = Geod(ellps="WGS84")
seeded = settings(derandomize=True, deadline=None, max_examples=100)


@seeded
@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 10_000))
def test_distance_agrees_with_the_geodesic_anywhere(lat, lon, azimuth, metres):
    far_lon, far_lat, _ = WGS84.fwd(lon, lat, azimuth, metres)
    assert distance_m(lat, lon, far_lat, far_lon) == pytest.approx(metres, abs=1e-3)


@seeded
@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 200))
def test_moving_ends_where_the_geodesic_does(lat, lon, azimuth, metres):
    offset = metres * np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))])
    far_lon, far_lat, _ = WGS84.fwd(lon, lat, azimuth, metres)
    assert WGS84.inv(far_lon, far_lat, *move(lat, lon, offset)[::-1])[2] < 0.01


def test_turns_take_the_short_way_round():
    assert turn_deg([350, 10, 0], [10, 350, 90]).tolist() == [20, -20, 90]
