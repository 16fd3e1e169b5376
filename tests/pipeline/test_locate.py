import csv
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import streetloc
from streetloc.geodesy import distance_m, turn_deg
from streetloc.preprocessing.projection import Camera, cut_views
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.scan import scan


@pytest.fixture(scope="module")
def truths(town):
    return list(scan(town.queries))


@pytest.fixture(scope="module")
def locations(locator, truths):
    return list(locator.locate_all([truth.picture.path for truth in truths]))


def error_m(truth, location):
    return distance_m(truth.lat, truth.lon, location.lat, location.lon)


def test_photos_from_other_spots_and_light_are_placed_and_oriented(truths, locations):
    assert [location.photo for location in locations] == [str(truth.picture.path) for truth in truths]
    pairs = list(zip(truths, locations, strict=True))
    assert max(error_m(*pair) for pair in pairs) < 25
    assert np.median([abs(turn_deg(truth.heading_deg, found.heading)) for truth, found in pairs]) < 12


def test_candidates_are_distinct_pictures_best_first(locations):
    for location in locations:
        assert len({candidate.id for candidate in location.candidates}) == 5
        scores = [candidate.score for candidate in location.candidates]
        assert scores == sorted(scores, reverse=True)


def test_a_photos_own_gps_tags_change_nothing(locator, town_photos, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (41.0, 0.0, 2.0), 3: "W", 4: (35.0, 0.0, 0.0), 17: 123.0})
    Image.open(town_photos[0]).save(tmp_path / "tagged.png", exif=exif)
    Image.open(town_photos[0]).save(tmp_path / "bare.png")
    tagged, bare = (
        locator.locate(tmp_path / name).to_dict() | {"photo": ""} for name in ("tagged.png", "bare.png")
    )
    assert tagged == bare


def test_a_panorama_works_as_a_query(locator, town):
    indexed = {locator.index.record(n).id for n in range(len(locator.index.lat_lon))}
    truth = [record for record in scan(town.panoramas) if record.id not in indexed][2]
    location = locator.locate(truth.picture.path)
    assert error_m(truth, location) < 10
    assert abs(turn_deg(truth.heading_deg, location.heading)) < 15


@pytest.mark.parametrize("noise", [0, 255], ids=["blank", "noise"])
def test_a_picture_of_nothing_is_not_located(locator, tmp_path, noise):
    Image.fromarray(np.random.default_rng(0).integers(0, noise + 1, (300, 400, 3), np.uint8)).save(
        tmp_path / "a.png"
    )
    location = locator.locate(tmp_path / "a.png")
    assert location.status != "located"
    assert location.candidates


def test_an_area_limits_the_search_itself(locator, truths, locations):
    far = max(
        locator.index.lat_lon.tolist(), key=lambda place: distance_m(truths[0].lat, truths[0].lon, *place)
    )
    assert far not in [[candidate.lat, candidate.lon] for candidate in locations[0].candidates[:1]]
    inside = locator.locate(truths[0].picture, near=streetloc.Circle(*far, 3), top=1)
    assert [[candidate.lat, candidate.lon] for candidate in inside.candidates] == [far]
    empty = locator.locate(truths[0].picture, near=streetloc.Circle(0, 0, 500))
    assert (empty.status, empty.lat, empty.candidates) == ("no_match", None, [])


def test_threads_can_share_a_locator(locator, town_photos):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(locator.locate, town_photos[:3])) == [locator.locate(p) for p in town_photos[:3]]


def test_a_video_of_one_spot_is_located_second_by_second(locator, truths, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "spot.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 4, (560, 420))
    for step in range(12):
        video.write(cv2.imread(str(truths[1].picture.path))[:420, 6 * step : 560 + 6 * step].copy())
    video.release()
    track = locator.locate_together(streetloc.video_frames(tmp_path / "spot.avi"))
    assert [location.photo.rpartition("#")[2] for location in track] == ["t=0.0", "t=1.0", "t=2.0"]
    assert max(error_m(truths[1], location) for location in track) < 25


@pytest.mark.parametrize("recipe", ["paper", "orb"])
def test_other_recipes_find_a_cropped_copy(town, town_photos, tmp_path, recipe):
    streetloc.build(tmp_path / "index", town.queries, recipe=recipe)
    Image.open(town_photos[3]).crop((40, 20, 620, 450)).save(tmp_path / "crop.jpg")
    best = streetloc.Locator(tmp_path / "index").locate(tmp_path / "crop.jpg").candidates[0]
    assert best.path == str(town_photos[3])
    assert best.inliers > 20


def test_a_place_without_buildings_is_found(shared_data, tmp_path):
    records = list(scan(shared_data / "cap-ferret"))[::10]
    streetloc.build(tmp_path / "index", [record.picture.path for record in records])
    with (tmp_path / "queries.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "lat", "lon"])
        for number, record in enumerate(records):
            camera = Camera(400, 300, 70, yaw_deg=53 * number, pitch_deg=3)
            [view] = cut_views(load_pixels(record.picture, 10**7), record.picture.sphere, [camera])
            Image.fromarray(view).save(tmp_path / f"{number}.jpg")
            table.writerow([f"{number}.jpg", record.lat, record.lon])
    assert streetloc.evaluate(tmp_path / "index", tmp_path / "queries.csv", quick=True).recall[1] >= 90
