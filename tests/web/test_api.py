import csv
import io
import json
import tempfile

import jsonschema
import numpy as np
import pytest
from PIL import Image

import streetloc
from streetloc.geodesy import distance_m
from streetloc.web import limits


def test_locate_answers_what_the_command_line_prints(client, run, town_index, town_photos):
    path = town_photos[0]
    answer = client.post("/api/locate?top=3", files={"photo": (str(path), path.read_bytes())})
    assert answer.text == run("locate", town_index, path, "--top", 3, "--format", "json").stdout.strip()


def test_an_area_limits_the_candidates(client, photo, locator):
    lat, lon = locator.index.lat_lon[-1].tolist()
    answer = client.post("/api/locate", params={"lat": lat, "lon": lon, "radius": 20}, files=photo).json()
    assert answer["candidates"]
    assert all(distance_m(lat, lon, found["lat"], found["lon"]) <= 20 for found in answer["candidates"])


def test_a_crop_is_located_like_that_part_alone(client, town_photos):
    def post(image, **options):
        content = io.BytesIO()
        image.save(content, "PNG")
        return client.post("/api/locate", params=options, files={"photo": ("a.png", content)}).json()

    wanted, collage = Image.open(town_photos[1]), Image.new("RGB", (1280, 960))
    collage.paste(Image.open(town_photos[5]))
    collage.paste(wanted, (640, 480))
    assert post(collage, crop="0.5,0.5,1,1")["candidates"] == post(wanted)["candidates"]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("locate?top=0", "top"),
        ("explain?top=11", "top"),
        ("locate?lat=1&lon=2", "go together"),
        ("locate?lat=nan&lon=2&radius=5", "latitude"),
        ("locate?crop=0,0,2,1", "crop"),
        ("locate?crop=0,0,nan,1", "crop"),
        ("locate?raduis=5", "raduis"),
    ],
)
def test_a_bad_option_is_named(client, photo, query, named):
    answer = client.post(f"/api/{query}", files=photo)
    assert answer.status_code == 422
    assert named in answer.json()["error"]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"files": {"picture": ("a.jpg", b"x")}},
        {"files": [("photo", ("a.jpg", b"x")), ("photo", ("b.jpg", b"x"))]},
        {"content": b"nonsense", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
    ],
)
def test_a_body_without_one_photo_gets_the_usage(client, body):
    answer = client.post("/api/locate", **body)
    assert answer.status_code == 422
    assert "field `photo`" in answer.json()["error"]


@pytest.mark.parametrize("content", [b"", b"text"])
def test_a_file_name_is_never_opened(client, town_photos, content):
    answer = client.post("/api/explain", files={"photo": (str(town_photos[0]), content)})
    assert (answer.status_code, answer.json()["status"]) == (422, "error")


@pytest.mark.parametrize("path", ["/%2e%2e/app.py", "/leaflet/%2e%2e/__init__.py", "/swagger/..%2fcore.py"])
def test_files_beside_the_page_are_not_served(client, path):
    assert client.get(path).status_code == 404


def test_a_large_upload_never_touches_the_disk(client, photo, monkeypatch):
    spilled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: spilled.append(True))
    padded = photo["photo"][1] + bytes(5_000_000)
    assert client.post("/api/locate", files={"photo": ("a.jpg", padded)}).status_code == 200
    assert not spilled


def test_an_upload_over_the_limit_is_refused_with_or_without_a_length(serve, locator, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10_000)
    client = serve(locator)
    request = client.build_request("POST", "/api/locate", files={"photo": ("a.jpg", bytes(20_000))})
    headers = {"Content-Type": request.headers["Content-Type"]}
    for content in (request.read(), iter([request.read()])):
        refused = client.post("/api/locate", content=content, headers=headers)
        assert (refused.status_code, list(refused.json())) == (413, ["error"])
    assert client.get("/api/health").json() == {"status": "ok", "waiting": 0}


def test_a_panorama_is_explained_window_by_window(client, locator):
    path = locator.index.record(2).picture.path
    files = {"photo": ("p.jpg", path.read_bytes())}
    answer = client.post("/api/explain?top=1", files=files).json()
    [evidence] = answer["evidence"]
    assert answer["location"]["candidates"][0]["path"] == str(path)
    assert answer["images"][evidence["photo"]["image"]] != answer["images"][0]
    assert {*map(tuple, evidence["kept"])} < {*map(tuple, evidence["features"])}
    assert "cannot be cropped" in client.post("/api/locate?crop=0,0,1,1", files=files).json()["error"]


def test_export_writes_a_row_or_a_point_for_each_answer(client):
    answers = [
        {"photo": "=a.jpg", "status": "located", "lat": 1.5, "lon": 2.5},
        {"photo": "\udce9.jpg", "status": "no_match"},
    ]
    body = {"content": json.dumps(answers), "headers": {"Content-Type": "application/json"}}
    rows = list(
        csv.DictReader(io.StringIO(client.post("/api/export/csv", **body).content.decode("utf-8-sig")))
    )
    assert [(row["photo"], row["lat"]) for row in rows] == [("'=a.jpg", "1.5"), ("\\udce9.jpg", "")]
    features = client.post("/api/export/geojson", **body).json()["features"]
    assert [f["geometry"] for f in features] == [{"type": "Point", "coordinates": [2.5, 1.5]}, None]


def test_coverage_holds_the_places_and_the_road_file(client, town, town_index):
    places, roads = (
        np.frombuffer(client.get(f"/api/coverage/{part}").content, "<f8").reshape(-1, 2)
        for part in ("places", "roads")
    )
    assert len(places) == client.get("/api/index").json()["images"] == streetloc.info(town_index).images
    lines = [feature["geometry"]["coordinates"] for feature in json.loads(town.roads.read_text())["features"]]
    np.testing.assert_allclose(roads[:, ::-1], np.concatenate([[*line, [np.nan] * 2] for line in lines]))


def test_the_schema_describes_the_real_answers_and_refusals(client, photo):
    schema = client.get("/openapi.json").json()

    def check(answer, method):
        described = schema["paths"][answer.url.path][method]["responses"][str(answer.status_code)]
        body = described["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json(), body | {"components": schema["components"]})
        return set(schema["components"]["schemas"][body["$ref"].rpartition("/")[2]]["properties"])

    for answer, method in (
        (client.post("/api/explain?at=North Street", files=photo), "post"),
        (client.post("/api/locate?top=0", files=photo), "post"),
        (client.get("/api/index"), "get"),
        (client.get("/api/place?name=41,-35"), "get"),
        (client.get("/api/place?name=Nowhere"), "get"),
    ):
        assert check(answer, method) == set(answer.json())
    routes = {path: next(iter(methods.values())) for path, methods in schema["paths"].items()}
    assert [path for path, route in routes.items() if "401" not in route["responses"]] == ["/api/health"]
    assert "HTTPValidationError" not in schema["components"]["schemas"]
