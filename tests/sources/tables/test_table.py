import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest

from streetloc.errors import InputError
from streetloc.sources.record import Record, Sphere
from streetloc.sources.tables import table as table_module

# Web Mercator puts 1° E at a·π/180, and 45° N at a·ln(tan 67.5°).
X_M, Y_M = 111319.4908, 5621521.4862


def reasons(items):
    return [None if isinstance(item, Record) else item.reason for item in items]


def collection(geometry, **members):
    feature = {"type": "Feature", "geometry": geometry, "properties": {"Photo": "a.jpg", "heading": 0}}
    return json.dumps({"type": "FeatureCollection", "features": [feature], **members})


def test_columns_outrank_tags_and_blanks_leave_them(table, photo):
    for name in "ab":
        photo(f"sub dir/{name}.jpg", (51.5, 1), size=(64, 32), gps={"GPSImgDirection": 10.0})
    first, second = table(
        "path,lat,lon,heading,pano,id,author,license,date,time\n"
        "sub dir\\a.jpg,51.6,1,0,FALSE,007,'=Zoe\u0308,CC-BY-4.0,2024-01-31,10:00\n"
        "sub dir/b.jpg,,,n/a,,,,,,\n"
    )
    assert (first.lat, first.heading_deg, first.picture.sphere, first.id) == (51.6, 0, None, "007")
    assert (first.credit, first.licence, first.captured_at) == ("=Zoë", "CC-BY-4.0", "2024-01-31T10:00:00")
    assert (second.lat, second.heading_deg, second.picture.sphere) == (51.5, 10, Sphere())


def test_a_wide_image_called_a_panorama_is_a_band(table, photo):
    photo("wide.jpg", size=(128, 16))
    (record,) = table("path,lat,lon,kind,pitch,roll\nwide.jpg,1,2,panorama,3,-4\n")
    assert record.picture.sphere == Sphere(0, 0.375, 1, 0.25, 3, -4)


def test_accents_match_however_they_are_composed(table, photo):
    photo("cafe\u0301.jpg")
    assert table("path,lat,lon\ncafé.jpg,1,2\n")[0].lat == 1


def test_each_bad_row_is_named_and_the_rest_are_read(table):
    good = "a.jpg,51.5,-0.1\n" * 4
    rows = [
        "b.jpg,-0.1,51.5",
        "b.jpg,139,35",
        "b.jpg,95,200",
        "b.jpg,-51.5,-0.1",
        "b.jpg,0,0",
        "b.jpg,#REF!,1",
    ]
    rows += ["b.jpg,51.5,", "gone.jpg,51.5,-0.1", "x" * 300 + ".jpg,51.5,-0.1", ",51.5,-0.1"]
    items = table("Title\npath,lat,lon\n\n" + "\n".join(rows) + "\n" + good)
    assert reasons(items) == [
        *[
            "swapped coordinates",
            "swapped coordinates",
            "impossible coordinates",
            "far outlier",
            "no position",
        ],
        *["bad row", "bad row", "missing file", "unreadable file", "bad row", None, None, None, None],
    ]
    assert [item.detail.split(":")[0] for item in items[:10]] == [f"t.csv row {row}" for row in range(4, 14)]


def test_a_wholly_swapped_table_is_caught_by_the_tags(table, photo):
    photo("tagged.jpg", (48.85, 2.35))
    assert reasons(table("path,lat,lon\ntagged.jpg,2.35,48.85\n")) == ["swapped coordinates"]


def test_a_second_town_and_the_antimeridian_are_no_outliers(table):
    fiji = "a.jpg,-16.8,179.999\na.jpg,-16.8,-179.999\n" * 15
    assert set(reasons(table("path,lat,lon\n" + fiji + "a.jpg,48.85,2.35\n" * 10))) == {None}


def test_outliers_can_be_kept(table):
    text = "path,lat,lon\na.jpg,51.5,-0.1\nb.jpg,51.5,-0.1\nc.jpg,48.85,2.35\n"
    assert reasons(table(text)) == [None, None, "far outlier"]
    assert reasons(table(text, keep_outliers=True)) == [None] * 3


def test_one_plain_date_settles_the_order_of_the_others(table):
    text = "path,lat,lon,date\na.jpg,1,2,01/02/2024\n"
    assert "day first or month first" in table(text)[0].detail
    assert table(text + "b.jpg,1,2,25/02/2024\n")[0].captured_at == "2024-02-01"
    assert table(text + "b.jpg,1,2,02/25/2024\n")[0].captured_at == "2024-01-02"


@pytest.mark.parametrize("names", ["x,y", "Easting,Northing", "lon,lat"])
def test_projected_coordinates(table, names):
    (record,) = table(f"path,{names}\na.jpg,{X_M},{Y_M}\n", crs="EPSG:3857")
    assert (record.lat, record.lon) == pytest.approx((45, 1))


def test_swapped_eastings_and_northings_are_named(table):
    assert reasons(table("path,x,y\na.jpg,5710000,699000\n", crs="EPSG:32630")) == ["swapped coordinates"]


@pytest.mark.parametrize(("crs", "cause"), [(None, "--crs"), ("EPSG:0", "unknown coordinate system")])
def test_projected_coordinates_need_a_known_system(table, crs, cause):
    with pytest.raises(InputError, match=cause):
        table(f"path,x,y\na.jpg,{X_M},{Y_M}\n", crs=crs)


def test_rows_are_limited(table, monkeypatch):
    monkeypatch.setattr(table_module, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        table("path,lat,lon\n" + "a.jpg,1,2\n" * 3)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + collection({"type": "Point", "coordinates": [1, 45, 30]}),
        collection(
            {"type": "Point", "coordinates": [1, 45]},
            crs={"properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}},
        ),
        collection(
            {"type": "Point", "coordinates": [X_M, Y_M]},
            crs={"properties": {"name": "urn:ogc:def:crs:EPSG::3857"}},
        ),
    ],
)
def test_geojson_gives_longitude_first(table, text):
    (record,) = table(text, "t.geojson")
    assert (record.lat, record.lon, record.heading_deg) == pytest.approx((45, 1, 0))


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [(None, "no GPS"), ({"type": "LineString", "coordinates": [[1, 2], [3, 4]]}, "not a point")],
)
def test_a_feature_without_a_point_is_named(table, geometry, cause):
    (problem,) = table(collection(geometry), "t.geojson")
    assert problem.detail.startswith("t.geojson feature 1")
    assert cause in problem.detail


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.geojson", '{"features": [', "line 1"),
        ("t.geojson", "[1]", "FeatureCollection"),
        pytest.param("t.geojson", "[" * 200_000, "nested", id="deep"),
        ("t.parquet", "path,lat,lon", "cannot be read"),
    ],
)
def test_damaged_documents_name_the_cause(table, name, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text, name)


@pytest.mark.parametrize(
    ("columns", "geo"),
    [
        ({"Latitude": [45.0], "Longitude": [1.0], "heading": [float("nan")]}, None),
        ({"shape": [struct.pack("<BIdd", 1, 1, 1, 45)]}, {}),
        ({"shape": [{"x": X_M, "y": Y_M}]}, {"crs": pyproj.CRS(3857).to_json_dict()}),
    ],
)
def test_parquet_and_geoparquet(photo, read, tmp_path, columns, geo):
    photo("a.jpg")
    metadata = (
        None if geo is None else {"geo": json.dumps({"primary_column": "shape", "columns": {"shape": geo}})}
    )
    times = pa.array([86_400_000_000_001], pa.timestamp("ns"))
    pq.write_table(
        pa.table({"path": ["a.jpg"], "captured_at": times, **columns}, metadata=metadata),
        tmp_path / "t.parquet",
    )
    (record,) = read("t.parquet")
    assert (record.lat, record.lon) == pytest.approx((45, 1))
    assert (record.heading_deg, record.captured_at) == (None, "1970-01-02T00:00:00")
