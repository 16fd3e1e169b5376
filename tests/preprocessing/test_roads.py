import gzip
import json

import geopandas
import numpy as np
import osmium
import osmnx
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer

from streetloc.errors import InputError
from streetloc.preprocessing.roads import MAX_FILE_BYTES, read_roads

NODES = {
    1: (24.94, 60.17),
    2: (24.941, 60.1705),
    3: (24.942, 60.17),
    4: (24.941, 60.169),
    5: (24.941, 60.171),
}
STREET, BRIDGE = (0, [NODES[1], NODES[2], NODES[3]]), (1, [NODES[4], NODES[5]])
NODES_XML = "".join(f'<node id="{i}" lon="{lon}" lat="{lat}"/>' for i, (lon, lat) in NODES.items())


def way(number, nodes, **tags):
    members = [f'<nd ref="{n}"/>' for n in nodes] + [f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()]
    return f'<way id="{number}">{"".join(members)}</way>'


WAYS_XML = way(1, [1, 2, 3], highway="residential") + way(2, [4, 5], highway="primary", bridge="yes")


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def osm(folder, body):
    return write(folder / "roads.osm", f'<osm version="0.6">{body}</osm>')


def feature(kind, coordinates, **tags):
    return {"type": "Feature", "properties": tags, "geometry": {"type": kind, "coordinates": coordinates}}


def geojson(folder, *features, **members):
    collection = {"type": "FeatureCollection", "features": features, **members}
    return write(folder / "roads.geojson", json.dumps(collection))


def lines(path):
    roads = read_roads(path)
    vertices = np.split(np.column_stack([roads.lon, roads.lat]).round(7), roads.offsets[1:-1])
    return sorted(zip(roads.level.tolist(), [sorted(map(tuple, v.tolist())) for v in vertices], strict=True))


@pytest.mark.parametrize("body", [NODES_XML + WAYS_XML, WAYS_XML + NODES_XML], ids=["sorted", "overpass"])
def test_osm_gives_the_highways(tmp_path, body):
    others = way(3, [1, 4, 3, 1], building="yes") + way(4, [1, 5], highway="proposed")
    assert lines(osm(tmp_path, body + others)) == [STREET, BRIDGE]


def test_pbf_and_gzip_hold_the_same_roads(tmp_path):
    source = osm(tmp_path, NODES_XML + WAYS_XML)
    with osmium.SimpleWriter(tmp_path / "a.osm.pbf") as writer:
        osmium.apply(source, writer)
    (tmp_path / "a.osm.gz").write_bytes(gzip.compress(source.read_bytes()))
    assert lines((tmp_path / "a.osm.pbf").rename(tmp_path / "Töölö 路.OSM.PBF")) == [STREET, BRIDGE]
    assert lines(tmp_path / "a.osm.gz") == [STREET, BRIDGE]


def test_roads_drawn_in_an_editor_are_read(tmp_path):
    body = (NODES_XML + WAYS_XML).replace('id="2"', 'id="-2"').replace('ref="2"', 'ref="-2"')
    assert lines(osm(tmp_path, body)) == [STREET, BRIDGE]


def test_a_way_is_cut_where_an_extract_lacks_its_nodes(tmp_path):
    path = osm(tmp_path, NODES_XML + way(1, [1, 2, 99, 4, 5, 98, 3], highway="service"))
    assert lines(path) == [(0, [NODES[1], NODES[2]]), (0, [NODES[4], NODES[5]])]


@pytest.mark.parametrize("projected", [False, True])
def test_graphml_as_osmnx_saves_it_gives_each_street_once(tmp_path, projected):
    graph = osmnx.graph_from_xml(osm(tmp_path, NODES_XML + WAYS_XML), retain_all=True)
    osmnx.save_graphml(osmnx.project_graph(graph) if projected else graph, tmp_path / "a.graphml")
    assert lines(tmp_path / "a.graphml") == [STREET, BRIDGE]


def test_geojson_gives_its_lines_and_passes_over_the_rest(tmp_path):
    path = geojson(
        tmp_path,
        feature("LineString", [(*point, 12.5) for point in STREET[1]]),
        feature("MultiLineString", [BRIDGE[1], []], bridge="viaduct"),
        feature("Point", NODES[1]),
        {"type": "Feature", "properties": None, "geometry": None},
    )
    assert lines(write(path, "\ufeff" + path.read_text())) == [STREET, BRIDGE]


def test_projected_geojson_is_read_by_its_crs(tmp_path):
    points = list(Transformer.from_crs(4326, 32635, always_xy=True).itransform(STREET[1]))
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32635"}}
    assert lines(geojson(tmp_path, feature("LineString", points), crs=crs)) == [STREET]
    with pytest.raises(InputError, match="not longitude and latitude"):
        read_roads(geojson(tmp_path, feature("LineString", points)))


@pytest.mark.parametrize(
    ("tags", "level"),
    [
        ({"bridge": "no", "tunnel": None}, 0),
        ({"tunnel": "yes"}, -1),
        ({"tunnel": "building_passage"}, 0),
        ({"bridge": "yes", "layer": "3"}, 3),
        ({"bridge": "T", "tunnel": "F", "layer": 0}, 1),
        ({"layer": -2.0}, -2),
        ({"layer": "['2', '1']"}, 2),
        ({"other_tags": '"bridge"=>"yes","layer"=>"2"'}, 2),
    ],
)
def test_the_level_follows_the_tags(tmp_path, tags, level):
    assert read_roads(geojson(tmp_path, feature("LineString", STREET[1], **tags))).level.tolist() == [level]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.kml", "", "must end in"),
        ("a.shp", "", "cannot read roads"),
        ("a.osm", None, "No such file"),
        ("a.osm", '<osm version="0.6"/>', "no roads"),
        ("a.osm", '<osm version="0.6"><node id="1" lat="x" lon="1"/></osm>', "cannot read"),
        ("a.osm", '<osm version="0.6"><way', "cannot read"),
        ("a.osm.pbf", "not a pbf", "cannot read"),
        ("a.graphml", "<graphml><node", "cannot read"),
        ("a.graphml", '<graphml><node id="1"/></graphml>', "'x' is missing"),
        ("a.geojson", "", "cannot read"),
        ("a.geojson", '{"type": "LineString", "crs": {"properties": {"name": "Mars"}}}', "Mars"),
    ],
)
def test_a_bad_file_gives_one_line_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        read_roads(tmp_path / name if text is None else write(tmp_path / name, text))
    assert "\n" not in str(error.value)


def test_a_misspelt_geometry_is_refused_and_not_dropped(tmp_path):
    with pytest.raises(InputError, match="'linestring' is not a GeoJSON type"):
        read_roads(geojson(tmp_path, feature("linestring", [[0, 0], [0, 1]])))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "planet.osm.pbf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="cut out your area"):
        read_roads(tmp_path / "planet.osm.pbf")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=2), st.lists, max_leaves=8))
def test_any_coordinates_give_valid_roads_or_an_input_error(tmp_path_factory, coordinates):
    try:
        roads = read_roads(geojson(tmp_path_factory.getbasetemp(), feature("LineString", coordinates)))
    except InputError:
        return
    assert np.abs(roads.lat).max() <= 90
    assert np.diff(roads.offsets).min() >= 2


def test_a_real_extract_lies_in_its_city_and_has_bridges_and_tunnels(shared_data):
    roads = read_roads(shared_data / "helsinki.osm.pbf")
    assert (np.median(roads.lat), np.median(roads.lon)) == pytest.approx((60.17, 24.94), abs=0.02)
    assert {-1, 0, 1} <= set(roads.level.tolist())


@pytest.mark.parametrize("name", ["map.gpkg", "roads.shp"])
def test_a_gis_layer_is_read_in_its_own_system_with_its_levels(tmp_path, name):
    shapes = [shapely.LineString(STREET[1]), shapely.MultiLineString([BRIDGE[1]]), None]
    layer = geopandas.GeoDataFrame({"BRIDGE": ["F", "T", None]}, geometry=shapes, crs=4326).to_crs(3067)
    if name.endswith(".gpkg"):
        layer.to_file(tmp_path / name, layer="rivers")
    layer.to_file(tmp_path / name, layer="roads")
    roads = read_roads(tmp_path / name)
    assert (roads.offsets.tolist(), roads.level.tolist()) == ([0, 3, 5], [0, 1])
    assert np.column_stack([roads.lon, roads.lat]) == pytest.approx(np.array(STREET[1] + BRIDGE[1]), abs=1e-8)
