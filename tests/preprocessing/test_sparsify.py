import csv
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from streetloc.errors import InputError
from streetloc.geodesy import distance_m, move
from streetloc.preprocessing.roads import Roads, read_roads
from streetloc.preprocessing.sparsify import sparsify
from streetloc.sources.record import Picture, Record, Sphere

HOME = (22.3, 114.17)
WHOLE = Sphere()
PLACES = [HOME, (-16.8, 180.0), (90.0, 0.0), (-89.9999, 40.0), (0.0, 0.0), (51.0, 6.0)]


def shot(east, north, heading=None, when=None, sphere=WHOLE, home=HOME):
    lat, lon = move(*home, (east, north))
    picture = Picture(Path("a.jpg"), 2, 1, sphere)
    return Record("a", "a", picture, float(lat), float(lon), heading, captured_at=when)


def network(*ways, home=HOME):
    lat, lon = move(*home, np.concatenate([points for _, points in ways]))
    offsets = np.cumsum([0, *(len(points) for _, points in ways)])
    return Roads(lat, lon, offsets, np.array([level for level, _ in ways]))


def flyover(home=HOME):
    return network((0, [(0, -90), (0, 90)]), (1, [(-90, 0), (90, 0)]), home=home)


def gaps_m(a, b):
    lat, lon = np.array([(r.lat, r.lon) for r in a]).T
    return distance_m(lat[:, None], lon[:, None], [r.lat for r in b], [r.lon for r in b])


def closest_m(records):
    return (gaps_m(records, records) + np.diag([np.inf] * len(records))).min()


@pytest.mark.parametrize("home", PLACES)
def test_survivors_are_spaced_and_cover_every_dropped_panorama(home):
    rng = np.random.default_rng(0)
    records = [
        shot(*offset, when=f"{rng.integers(2000, 2030)}-01-01", home=home)
        for offset in rng.uniform(-120, 120, (2500, 2))
    ]
    survivors = list(compress(records, sparsify(records, 10, None)))
    assert closest_m(survivors) >= 9.98
    assert gaps_m(records, survivors).min(axis=1).max() < 10


def test_a_drive_at_exactly_the_spacing_keeps_everything_despite_rounding():
    line = Geod(ellps="WGS84").fwd_intermediate(179.999, 60, 70, 50, 10, return_back_azimuth=True)
    records = [
        replace(shot(0, 0), lat=round(lat, 7), lon=round(lon, 7))
        for lat, lon in zip(line.lats, line.lons, strict=True)
    ]
    assert sparsify(records, 10, None).all()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("2019-05-01T10:00:00", "2024-05-01"),
        (None, "1969-01-01T00:00:00"),
        ("soon", "2001-01-01T00:00:00Z"),
        ("2024-05-01T12:00:00+08:00", "2024-05-01T05:00:00Z"),
    ],
)
def test_the_newer_panorama_wins(older, newer):
    assert sparsify([shot(0, 0, when=older), shot(3, 3, when=newer)], 10, None).tolist() == [False, True]


def test_an_indexed_panorama_outranks_a_newer_one():
    new = [shot(5, 0, when="2024-01-01"), shot(11, 0, when="2020-01-01")]
    assert sparsify(new, 10, None, [shot(0, 0, when="2010-01-01")]).tolist() == [False, True]


def test_a_street_cut_into_ways_is_thinned_as_one_even_over_a_bridge():
    roads = network(*[(int(x == 50), [(x, 0), (x + 25, 0)]) for x in range(0, 150, 25)])
    keep = sparsify([shot(x, 0) for x in range(150)], 10, roads)
    assert set(np.diff(np.flatnonzero(keep))) == {10}


@pytest.mark.parametrize("along", [(1, 0), (0, 1)], ids=["east", "north"])
def test_undated_panoramas_are_spaced_evenly_in_any_input_order(along):
    rng = np.random.default_rng(0)
    metres = rng.permutation(np.arange(0, 600, 6))
    records = [shot(*(np.multiply(along, metre) + rng.normal(0, 0.3, 2))) for metre in metres]
    assert set(np.diff(np.sort(metres[sparsify(records, 10, None)]))) == {12}


def test_parallel_lanes_are_thinned_together():
    roads = network((0, [(0, 0), (200, 0)]), (0, [(200, 6), (0, 6)]))
    records = [shot(x, y, heading) for x in range(0, 200, 2) for y, heading in ((0, 90), (6, 270))]
    assert closest_m(list(compress(records, sparsify(records, 10, roads)))) >= 9.98


def test_a_bridge_is_not_merged_with_the_road_beneath():
    records = [shot(4, 0), shot(0, 4)]
    assert sparsify(records, 10, flyover()).all()
    assert sparsify(records, 10, network((0, [(0, -90), (0, 90)]), (0, [(-90, 0), (90, 0)]))).sum() == 1


def test_headings_tell_the_levels_apart_right_at_the_crossing():
    records = [shot(0.2, 0, 90, "2024-01-01"), shot(0.5, 0, 0, "2023-01-01"), shot(5, 0, 270, "2022-01-01")]
    assert sparsify(records, 10, flyover()).tolist() == [True, True, False]


def test_panoramas_far_from_any_road_are_thinned_by_distance():
    records = [shot(5000 + x, 5000) for x in range(0, 100, 4)]
    assert set(np.diff(np.flatnonzero(sparsify(records, 10, flyover())))) == {3}


@pytest.mark.parametrize(
    ("east", "headings", "survivors"),
    [(0.5, (358, 3), 1), (0.5, (0, 30), 2), (3, (0, 0), 2), (0, (None, None), 2), (0, (0, None), 2)],
)
def test_flat_photos_lose_only_near_duplicates(east, headings, survivors):
    records = [shot(x, 0, heading, sphere=None) for x, heading in zip((0, east), headings, strict=True)]
    assert sparsify(records, 10, None).sum() == survivors


def test_panoramas_partial_panoramas_and_flat_photos_do_not_replace_one_another():
    spheres = [WHOLE, None, Sphere(left=0, width=0.4), Sphere(left=0.5, width=0.4)]
    assert sparsify([shot(0, 0, 0, sphere=sphere) for sphere in spheres], 10, None).all()


def test_thousands_of_panoramas_at_one_spot_become_one():
    assert sparsify([shot(0, 0)] * 5000, 10, flyover()).sum() == 1


def test_spacing_zero_keeps_everything():
    assert sparsify([shot(0, 0), shot(0, 0, 5, sphere=None)] * 2, 0, None, [shot(0, 0)]).all()


def test_no_records_give_an_empty_mask():
    assert sparsify([], 10, flyover()).shape == (0,)


@pytest.mark.parametrize("spacing", [-1, np.nan, np.inf])
def test_a_spacing_that_is_no_distance_is_refused(spacing):
    with pytest.raises(InputError, match="spacing"):
        sparsify([shot(0, 0)], spacing, None)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(PLACES), st.floats(0, 1))
def test_a_resumed_run_keeps_exactly_the_remaining_survivors(seed, home, share):
    rng = np.random.default_rng(seed)
    options = [None, 0, 5, 90], [None, "2020-01-01", "2021-01-01"], [WHOLE, None]
    records = [shot(*xy, *map(rng.choice, options), home=home) for xy in rng.integers(-15, 15, (200, 2))]
    keep = sparsify(records, 10, flyover(home))
    done = keep & (rng.random(len(keep)) <= share)
    again = sparsify(list(compress(records, ~done)), 10, flyover(home), list(compress(records, done)))
    assert again.tolist() == keep[~done].tolist()


def test_london_s_flat_photos_nearly_all_survive(shared_data):
    with (shared_data / "london/references.csv").open() as table:
        records = [
            replace(
                shot(0, 0, float(row["heading"]), sphere=None), lat=float(row["lat"]), lon=float(row["lon"])
            )
            for row in csv.DictReader(table)
        ]
    keep = sparsify(records, 10, read_roads(shared_data / "london/central-roads.osm.pbf"))
    assert keep.mean() > 0.95
    assert gaps_m(list(compress(records, ~keep)), list(compress(records, keep))).min(axis=1).max() < 1.5
