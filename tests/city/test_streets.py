import json

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import streetloc
from streetloc.areas import Circle, Street, parse_area
from streetloc.city.streets import Streets
from streetloc.geodesy import move
from streetloc.preprocessing.roads import Roads, read_roads

ORIGIN = (60.0, 179.9999)


def at(*east_north):
    return np.stack(move(*ORIGIN, np.array(east_north, float)), -1)


def streets(path, *ways):
    features = [
        {
            "type": "Feature",
            "properties": tags,
            "geometry": {"type": "LineString", "coordinates": at(*line)[:, ::-1].tolist()},
        }
        for tags, line in ways
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return Streets([read_roads(path)])


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return streets(
        tmp_path_factory.mktemp("roads") / "roads.geojson",
        ({"name": "St. John\u2019s Road"}, [(-500, 0), (500, 0)]),
        ({"name": None}, [(-500, 12), (500, 12)]),
        ({"name": "Deep Tunnel", "tunnel": "yes"}, [(-500, 8), (500, 8)]),
        ({"NAME": "Töölön\nkatu"}, [(0, 100), (100, 200), (300, 200)]),
        ({"name": "['Hauptstraße', \"King's Way\"]"}, [(0, -100), (100, -100)]),
    )


@pytest.mark.parametrize(
    ("spot", "name"),
    [
        ((0, 11), "St. John\u2019s Road"),
        ((200, 225), "Töölön katu"),
        ((200, 235), None),
        ((90, 110), None),
        ((50, -90), "Hauptstraße / King's Way"),
    ],
)
def test_a_position_gets_the_nearest_named_street_above_ground(known, spot, name):
    assert known.name_at(*at(spot)[0]) == name


@pytest.mark.parametrize(
    ("typed", "road"), [("saint johns rd", 0), ("TOOLON KATU", 3), ("Hauptstr.", 4), ("kings way", 4)]
)
def test_names_are_found_as_people_type_them(known, typed, road):
    assert known.find(typed)[1] == [road]


def test_an_unknown_name_gets_a_suggestion(known):
    with pytest.raises(streetloc.InputError, match="did you mean Deep Tunnel"):
        known.find("Depe Tunnel")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.tuples(st.floats(-900, 900), st.floats(-900, 900)))
def test_distances_agree_with_plane_geometry(known, spot):
    expected = shapely.LineString([(0, 100), (100, 200), (300, 200)]).distance(shapely.Point(spot))
    assert known.distances_m("Töölön katu", at(spot))[0] == pytest.approx(expected, abs=0.2)


def test_stored_roads_without_names_name_nothing_and_say_how_to_add_them():
    old = Streets([Roads(np.array([1.0, 1.001]), np.array([2.0, 2.0]), np.array([0, 2]), np.zeros(1))])
    assert old.name_at(1, 2) is None
    with pytest.raises(streetloc.InputError, match="--roads FILE"):
        old.find("High Street")


def test_an_openstreetmap_extract_gives_its_names(shared_data):
    helsinki = Streets([read_roads(shared_data / "helsinki.osm.pbf")])
    assert helsinki.name_at(60.16897, 24.94750) == "Aleksanterinkatu"


def test_a_place_is_a_point_or_a_name():
    assert parse_area(" -33.9, 18.4", 9) == Circle(-33.9, 18.4, 9)
    assert parse_area("5th Avenue", None) == Street("5th Avenue", 30)
    for text in ("51.5N,0.1W", "51,5,0,1", " "):
        with pytest.raises(streetloc.InputError):
            parse_area(text, 9)
