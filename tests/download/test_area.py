import math

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.download.area import find_area
from streetloc.errors import DownloadError, InputError


def test_a_place_gives_the_pictures_inside_its_outline(world):
    triangle = [[2.349, 48.849], [2.353, 48.849], [2.349, 48.852], [2.349, 48.849]]
    world.places["Marais"] = {
        "display_name": "Le Marais",
        "geojson": {"type": "Polygon", "coordinates": [triangle]},
    }
    world.add("in", 0)
    world.add("out", 200, 200)
    assert world.download("Marais").area == "Le Marais"
    assert world.transferred() == ["in"]
    assert world.log[0][2]["User-Agent"].startswith("streetloc/")


def test_a_place_that_is_a_point_gives_its_bounding_box(world):
    point = {"type": "Point", "coordinates": [2.35, 48.85]}
    world.places["Soho"] = {
        "display_name": "Soho",
        "geojson": point,
        "boundingbox": ["48.845", "48.855", "2.345", "2.355"],
    }
    world.add("in", 300, 500)
    world.add("out", 600)
    world.download("Soho")
    assert world.transferred() == ["in"]


def test_an_unknown_place_and_a_strange_answer_are_told_apart(world):
    with pytest.raises(InputError, match="no place called 'Atlantis'"):
        world.download("Atlantis")
    world.places["Atlantis"] = {"name": "Atlantis"}
    with pytest.raises(DownloadError, match="as Nominatim does"):
        world.download("Atlantis")


def test_a_box_may_cross_the_antimeridian(world):
    world.add("east", 30, home=(-16.8, 180))
    world.add("west", -30, home=(-16.8, 180))
    assert world.download((179.999, -16.801, -179.999, -16.799)).downloaded == 2


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((2, 49, 3, 48), "not WEST,SOUTH,EAST,NORTH"),
        ((35.6, 139.7, 35.7, 139.8), "not WEST,SOUTH,EAST,NORTH"),
        ((2, 48, 2, 49), "not WEST,SOUTH,EAST,NORTH"),
        ((math.nan, 48, 2, 49), "not WEST,SOUTH,EAST,NORTH"),
        ((2.4, 48, 2.3, 48.1), "west edge east of"),
        ((2, 48, 3, 49), "over the limit of 5,000"),
        ((-179, -89, 179, 89), "over the limit"),
    ],
)
def test_an_impossible_or_huge_box_is_refused(box, cause):
    with pytest.raises(InputError, match=cause):
        find_area(box, None, "")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(-180, 180), st.floats(-90, 89.9), st.floats(1e-4, 0.05), st.floats(1e-4, 0.05))
def test_tiles_cover_a_box_exactly_and_stay_under_a_hundredth_of_a_degree(west, south, width, height):
    tiles = find_area((west, south, (west + width + 180) % 360 - 180, south + height), None, "").tiles
    assert all(0 < e - w < 0.01 and 0 < n - s < 0.01 for w, s, e, n in tiles)
    assert shapely.union_all([shapely.box(*tile) for tile in tiles]).area == pytest.approx(width * height)
