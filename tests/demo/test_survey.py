import csv
import json
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD
from pyproj import Proj

from streetloc.demo.light import NOON
from streetloc.demo.scene import Scene
from streetloc.demo.survey import ORIGIN, write_town
from streetloc.demo.town import Town
from streetloc.preprocessing.projection import Camera, cut_views
from streetloc.sources.record import Sphere

to_metres = Proj(proj="aeqd", lat_0=ORIGIN[0], lon_0=ORIGIN[1], ellps="WGS84")


@pytest.fixture(scope="module")
def reported():
    return []


@pytest.fixture(scope="module")
def files(tmp_path_factory, reported):
    def progress(items, _label, total=None):
        for item in items:
            reported.append(total)
            yield item

    return write_town(
        tmp_path_factory.mktemp("town"), panoramas=6, photos=2, panorama_width=512, progress=progress
    )


@pytest.fixture(scope="module")
def scene():
    return Scene(Town.from_seed(0), NOON, 0)


def read_panorama(path):
    with Image.open(path) as image:
        gps = image.getexif().get_ifd(IFD.GPSInfo)
        assert (gps[GPS.GPSLatitudeRef], gps[GPS.GPSLongitudeRef]) == ("N", "W")
        lat, west = (
            np.array(gps[tag], float) @ [1, 1 / 60, 1 / 3600] for tag in (GPS.GPSLatitude, GPS.GPSLongitude)
        )
        heading = float(re.search(rb'GPano:PoseHeadingDegrees="(.+?)"', image.info["xmp"])[1])
        return np.asarray(image), to_metres(-west, lat), heading


def test_panoramas_are_closer_than_10_m_and_each_has_its_own_heading(files):
    _, positions, headings = zip(*map(read_panorama, sorted(files.panoramas.iterdir())), strict=True)
    assert len(set(headings)) == 6
    assert 5 < np.linalg.norm(np.diff(positions, axis=0), axis=1).mean() < 9
    assert np.abs(positions)[:, 1].max() < 1


def test_a_panorama_shows_what_stands_at_its_tagged_position_and_heading(files, scene):
    pixels, position, heading = read_panorama(files.panoramas / "003.jpg")
    (north,) = cut_views(pixels, Sphere(), [Camera(80, 40, 60, -heading, 20)])
    expected = scene.render((*position, 2.5), Camera(80, 40, 60, 0, 20).rays()).pixels
    assert cv2.absdiff(cv2.blur(north, (3, 3)), cv2.blur(expected, (3, 3))).mean() < 6


def test_photos_are_untagged_and_taken_from_the_pavement_towards_the_street(files):
    rows = list(csv.DictReader(files.queries.read_text().splitlines()))
    assert [list(row) for row in rows] == [["path", "lat", "lon", "heading"]] * 2
    for row in rows:
        with Image.open(files.queries.parent / row["path"]) as image:
            assert image.size == (640, 480)
            assert not image.getexif()
        east, north = to_metres(float(row["lon"]), float(row["lat"]))
        assert 0 <= east <= 35
        assert 5 <= abs(north) <= 8
        assert north * np.cos(np.radians(float(row["heading"]))) < 0


def test_the_roads_meet_at_four_crossroads(files):
    features = json.loads(files.roads.read_text())["features"]
    ends = [to_metres(*point) for feature in features for point in feature["geometry"]["coordinates"]]
    points, counts = np.unique(np.round(ends, 1), axis=0, return_counts=True)
    assert points[counts == 4].tolist() == [[0, 0], [0, 39.6], [50.4, 0], [50.4, 39.6]]


@pytest.mark.usefixtures("files")
def test_progress_counts_every_picture(reported):
    assert reported == [8] * 8
