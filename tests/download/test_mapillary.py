import csv
import logging

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from streetloc.download.mapillary import Mapillary
from streetloc.download.options import DownloadOptions
from streetloc.errors import DownloadError, InputError


def only_row(report):
    with report.table.open(encoding="utf-8-sig") as table:
        (row,) = csv.DictReader(table)
    return row


def test_computed_position_and_pose_outrank_the_camera_s_own(world):
    # Facing east, 10° up, and then turned about the line of sight until its right side is 5° down.
    up, roll = np.radians([10, 5])
    forward, level_right = np.array([np.cos(up), 0, np.sin(up)]), np.array([0, -1, 0])
    right = level_right * np.cos(roll) + np.cross(forward, level_right) * np.sin(roll)
    assert right[2] < 0
    computed = {
        "computed_geometry": {"type": "Point", "coordinates": [2.351, 48.851]},
        "computed_compass_angle": 0,
        "computed_rotation": Rotation.from_matrix([right, np.cross(forward, right), forward])
        .as_rotvec()
        .tolist(),
    }
    world.add("1", 0, graph=computed)
    row = only_row(world.download(service="mapillary"))
    assert [float(row[name]) for name in ("lat", "lon", "heading", "pitch", "roll")] == [
        48.851,
        2.351,
        0,
        10,
        5,
    ]


def test_a_wide_box_and_a_search_that_is_too_heavy_are_split(world):
    world.heavy = 2
    for number in range(6):
        world.add(str(number), 20 * number)
    report = world.download((2.34, 48.84, 2.37, 48.86), service="mapillary")
    assert (report.downloaded, report.failures) == (6, ())


@pytest.mark.parametrize(("panoramas_only", "count"), [(False, 119), (True, 59)])
def test_pictures_that_a_search_leaves_out_are_found_through_the_coverage(
    world, caplog, panoramas_only, count
):
    caplog.set_level(logging.DEBUG)
    world.sampled = 10
    for number in range(120):
        world.add(str(2**53 + number), 2 * number - 50, pano=bool(number % 2), deleted=number == 3)
    report = world.download(
        service="mapillary",
        mapillary_tiles_url=f"{world.url}/tiles",
        dry_run=True,
        panoramas_only=panoramas_only,
    )
    assert (report.found, report.unusable) == (count, 1)
    assert "/tiles/14/" in caplog.text
    assert "secret" not in caplog.text


def test_coverage_that_is_no_vector_tile_is_named(world):
    world.tiles = lambda *_: (200, b"<html>Log in</html>")
    with pytest.raises(DownloadError, match="not a vector tile"):
        world.download(service="mapillary", mapillary_tiles_url=f"{world.url}/tiles")


def test_the_token_reaches_the_api_and_nothing_else(world, caplog):
    caplog.set_level(logging.DEBUG)
    world.add("1", 0)
    world.add("2", 20)
    world.faults["/mapillary/2"] = [(302, b"", {"Location": f"{world.files}/files/elsewhere"})]
    report = world.download(service="mapillary", roads=True)
    assert world.transferred() == ["1", "elsewhere"]
    assert {path.split("/")[1] for path, query, headers in world.log if "secret" in f"{query}{headers}"} == {
        "mapillary"
    }
    assert not any(
        b"secret" in file.read_bytes() for file in world.folder.parent.rglob("*") if file.is_file()
    )
    assert "secret" not in f"{caplog.text}{report}"


def test_a_refused_token_is_not_repeated_in_the_error(world, monkeypatch):
    monkeypatch.setenv("MAPILLARY_TOKEN", "MLY|9|wrong")
    with pytest.raises(DownloadError, match=r"HTTP 401: Invalid OAuth access token: OAuth \*\*\*$"):
        world.download(service="mapillary")


@pytest.mark.parametrize("token", ["", "MLY|1\n|2"])
def test_a_missing_or_garbled_token_is_refused_before_any_request(world, monkeypatch, token):
    monkeypatch.setenv("MAPILLARY_TOKEN", token)
    with pytest.raises(InputError, match="set MAPILLARY_TOKEN"):
        world.download(service="mapillary")
    assert world.log == []


def test_the_token_is_never_sent_unencrypted_over_a_network(monkeypatch):
    monkeypatch.setenv("MAPILLARY_TOKEN", "MLY|1|2")
    with pytest.raises(InputError, match="must be https"):
        Mapillary(None, DownloadOptions(mapillary_url="http://mapillary.invalid"))
