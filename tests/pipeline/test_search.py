import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import streetloc
from streetloc.geodesy import distance_m
from streetloc.pipeline import locate
from streetloc.pipeline.extract import extract
from streetloc.pipeline.restore import levelled, mirrored_if_proven, missing_scale
from streetloc.pipeline.search import Request, search_all
from streetloc.query.confidence import Confidence
from streetloc.query.ranking import Ranked


@pytest.fixture(scope="module")
def sure(locator, town_photos):
    """The photo that the first pass is surest of, and its answer."""
    found = max(locator.locate_all(town_photos, quick=True), key=lambda location: location.confidence)
    return Image.open(found.photo), found


@pytest.fixture
def unsure(monkeypatch):
    monkeypatch.setattr(locate, "SURE_FROM", 2)


def test_a_mirrored_photo_is_located_and_said_to_be_mirrored(locator, sure):
    image, clean = sure
    found = locator.locate(ImageOps.mirror(image))
    assert (found.status, found.undone, clean.undone) == ("located", ["mirroring"], [])
    assert "mirrored" in found.note
    assert distance_m(found.lat, found.lon, clean.lat, clean.lon) < 10
    assert locator.locate(ImageOps.mirror(image), quick=True).undone == []


def test_a_photo_is_found_inside_a_screenshot(locator, sure):
    image, clean = sure
    screen = Image.new("RGB", (1700, 2600), "white")
    screen.paste(image, (200, 700))
    found = locator.locate(screen)
    assert (found.status, found.undone) == ("located", ["borders"])
    assert distance_m(found.lat, found.lon, clean.lat, clean.lon) < 10


@pytest.mark.parametrize("tilt", [-18, 18])
def test_a_leaning_photo_is_turned_back(locator, sure, tilt):
    [result] = search_all(locator.index, locator.model, [sure[0].rotate(tilt)], Request(quick=True))
    result = replace(result, estimate=locate.Estimate())
    restored = Image.open(io.BytesIO(levelled(locator.index, result, result.query.picture).data))

    def unlike(image):
        return np.abs(np.subtract(image.resize((32, 24)), sure[0].resize((32, 24)), dtype=int))[
            6:18, 8:24
        ].mean()

    assert unlike(restored) < 0.7 * unlike(sure[0].rotate(tilt))


@pytest.mark.usefixtures("unsure")
def test_a_second_look_pairs_keypoints_in_the_true_directions(locator):
    from streetloc.preprocessing.crops import panorama_view
    from streetloc.preprocessing.projection import Camera

    camera = Camera(640, 480, 65, 130, 8)
    photo = panorama_view(locator.index.record(3).picture, camera)
    [result] = search_all(locator.index, locator.model, [photo], Request())
    best, match = result.ranking[0], result.ranking[0].matches[0]
    here = replace(match.query.camera, yaw_deg=130, pitch_deg=8).rays_at(*best.keypoints[:, :2].T)
    there = match.window.camera.rays_at(*best.keypoints[:, 2:].T)
    assert (best.picture, len(here) > 30) == (3, True)
    assert np.median(np.degrees(np.linalg.norm(here - there, axis=1))) < 0.5


@pytest.mark.usefixtures("unsure")
def test_without_source_images_the_first_pass_answers(town_photos, tmp_path):
    reference = shutil.copy(town_photos[0], tmp_path / "a.jpg")
    (tmp_path / "table.csv").write_text("path,lat,lon\na.jpg,41,-35")
    streetloc.build(tmp_path / "index", tmp_path / "table.csv")
    locator = streetloc.Locator(tmp_path / "index")
    assert locator.locate(town_photos[0]).candidates[0].keypoints > 30
    reference.unlink()
    assert locator.locate(town_photos[0]) == locator.locate(town_photos[0], quick=True)


@pytest.fixture(scope="module")
def one_photo(town_photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-photo")
    (folder / "table.csv").write_text(f"path,lat,lon\n{town_photos[0]},41,-35")
    streetloc.build(folder / "index", folder / "table.csv")
    return streetloc.Locator(folder / "index")


@pytest.mark.parametrize(("zoom", "smaller"), [(1, None), (1.5, (0.6, 0.6)), (2, (0.6, 0.6))])
def test_a_zoomed_photo_has_its_keypoints_paired_and_asks_for_a_smaller_scale(
    one_photo, town_photos, monkeypatch, zoom, smaller
):
    monkeypatch.setattr(locate, "SURE_FROM", 2)
    monkeypatch.setattr(locate, "HOPELESS_BELOW", 0)
    index, edges = one_photo.index, (0, 0, 1 / zoom, 1 / zoom)
    [query] = extract(index, one_photo.model, town_photos[:1], crop=edges)
    result = locate.locate(index, query, index.recipe.verify)
    here, there = np.hsplit(result.ranking[0].keypoints, 2)
    assert len(here) > 20
    assert np.median(np.linalg.norm(here / zoom - there, axis=1)) < 2
    assert missing_scale(replace(result, estimate=locate.Estimate(confidence=Confidence(0.5)))) == smaller
    assert missing_scale(replace(result, estimate=locate.Estimate(confidence=Confidence(0.95)))) is None


def test_a_photo_in_memory_gets_the_answer_of_its_file(locator, sure):
    image, clean = sure
    image.save(content := io.BytesIO(), "PNG")
    expected = locator.locate(content.getvalue())
    assert distance_m(expected.lat, expected.lon, clean.lat, clean.lon) < 3
    for photo in (io.BytesIO(content.getvalue()), image, np.asarray(image)):
        assert list(locator.locate_all(photo)) == [expected]


@pytest.mark.parametrize(
    "photo", [7, np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), io.StringIO("a"), b""]
)
def test_what_is_no_photo_gets_an_error(locator, photo):
    assert locator.locate(photo).status == "error"


def test_a_folder_stands_for_its_photos(locator, town_photos):
    found = locator.locate_all(str(town_photos[0].parent), quick=True)
    assert [location.photo for location in found] == list(map(str, town_photos))


def test_the_angle_of_view_follows_the_lens_and_the_crop(locator, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 18  # The 35 mm equivalent, which spans 90° of a 3:2 frame.
    Image.new("RGB", (600, 400)).save(tmp_path / "wide.jpg", exif=exif)

    def angle(photo, crop=None):
        return extract(locator.index, locator.model, [photo], alone=True, crop=crop)[0].fov_deg

    assert angle(tmp_path / "wide.jpg") == pytest.approx(90)
    assert angle(tmp_path / "wide.jpg", (0.25, 0, 0.75, 1)) == pytest.approx(53.13, abs=0.1)
    assert angle(Image.new("RGB", (600, 400)), (0.25, 0, 0.75, 1)) == pytest.approx(35.3, abs=0.1)


@pytest.mark.parametrize(
    ("as_it_is", "flipped", "claimed"),
    [(68, 15, False), (30, 40, False), (0, 5, False), (3, None, True), (9, 70, True)],
)
def test_keypoints_can_refute_a_stronger_match_in_the_mirror(as_it_is, flipped, claimed):
    def result(strength, keypoints):
        best = Ranked(0, 0, 0, [], None if keypoints is None else np.zeros((keypoints, 4)))
        estimate = locate.Estimate(None, {"strength": strength}, Confidence(0.98, 0.9))
        return locate.Result(None, locate.EVERYWHERE, [best], [best], estimate, None)

    mirrored = result(10, flipped)
    chosen = mirrored_if_proven(result(9, as_it_is), mirrored, lambda first, **_: first)
    assert (chosen is mirrored) == claimed
