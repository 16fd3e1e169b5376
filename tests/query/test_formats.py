import csv
import json

import shapely.geometry

from streetloc import Candidate, Location
from streetloc.query import formats

MATCH = Candidate("-7", 51.5, -0.1, 3.0, 40, "/photos/a.jpg", None, '=HYPERLINK("x")', "CC BY\x1b[2J")
FOUND = Location("@a;b.jpg", "located", 51.5, -0.1, 359.9, 0.97, 18.0, [MATCH])
LOCATIONS = [
    FOUND,
    Location("b.jpg", "no_match", confidence=0.0, candidates=[MATCH]),
    Location("c.jpg", "error", error="gone"),
]


def test_csv_keeps_text_from_becoming_a_formula_and_numbers_as_numbers():
    first, second, third = csv.DictReader("".join(formats.as_csv(LOCATIONS))[1:].splitlines())
    assert (first["photo"], first["match_id"], first["match_credit"]) == (
        "'@a;b.jpg",
        "'-7",
        '\'=HYPERLINK("x")',
    )
    assert (first["lon"], second["lon"], third["error"]) == ("-0.1", "", "gone")


def test_csv_is_marked_as_utf_8_and_keeps_a_name_as_it_is():
    name = "Café 9.41\N{NARROW NO-BREAK SPACE}AM\N{ZERO WIDTH JOINER}.png"
    saved = "".join(formats.as_csv([Location(name, "no_match", candidates=[MATCH])])).encode()
    (row,) = csv.DictReader(saved.decode("utf-8-sig").splitlines())
    assert (saved[:3], row["photo"], row["match_licence"]) == (b"\xef\xbb\xbf", name, "CC BY\\x1b[2J")


def test_geojson_puts_longitude_first_and_has_no_geometry_for_the_unknown():
    features = json.loads("".join(formats.as_geojson(LOCATIONS)))["features"]
    assert shapely.geometry.shape(features[0]["geometry"]).wkt == "POINT (-0.1 51.5)"
    assert [feature["geometry"] for feature in features[1:]] == [None, None]
    assert features[0]["properties"]["match_credit"] == MATCH.credit


def test_a_track_joins_the_known_positions():
    locations = [*LOCATIONS, Location("d.jpg", "uncertain", 51.6, -0.2)]
    line = json.loads("".join(formats.as_geojson(locations, track=True)))["features"][-1]["geometry"]
    assert shapely.geometry.shape(line).wkt == "LINESTRING (-0.1 51.5, -0.2 51.6)"


def test_text_links_to_a_map_and_escapes_control_codes():
    text = "".join(formats.as_text(LOCATIONS))
    assert "openstreetmap.org/?mlat=51.500000&mlon=-0.100000" in text
    assert "facing 0°" in text
    assert "b.jpg: no match" in text
    assert "\x1b" not in text
