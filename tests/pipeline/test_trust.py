"""What `located` promises, on real photos."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

import streetloc
from streetloc.evaluation.measures import group_streets
from streetloc.geodesy import distance_m
from streetloc.pipeline import locate
from streetloc.sources.scan import scan


def table(path, records, **columns):
    with path.open("w", newline="") as file:
        rows = zip(
            *([(r.picture.path, r.lat, r.lon)[n] for r in records] for n in range(3)),
            *columns.values(),
            strict=True,
        )
        csv.writer(file).writerows([("path", "lat", "lon", *columns), *rows])
    return path


def apart_m(these, those):
    here, there = (np.array([(record.lat, record.lon) for record in records]) for records in (these, those))
    return distance_m(*here.T[:, :, None], *there.T).min(1)


@pytest.fixture(scope="module")
def london(shared_data, tmp_path_factory):
    """An index of four streets that the shipped fits left aside, photos of them, and photos from elsewhere."""
    references, queries = (
        list(scan(shared_data / "london" / name)) for name in ("references.csv", "queries.csv")
    )
    streets = group_streets(*np.array([(query.lat, query.lon) for query in queries]).T)
    _, first_rows, sizes = np.unique(streets, return_index=True, return_counts=True)
    chosen = np.isin(streets, np.lexsort((first_rows, -sizes))[4:12:2])
    own = [queries[n] for n in np.flatnonzero(chosen)][::2]
    indexed = [references[n] for n in np.flatnonzero(apart_m(references, own) < 25)]
    elsewhere = [queries[n] for n in np.flatnonzero(apart_m(queries, indexed) > 300)][::60]
    folder = tmp_path_factory.mktemp("london")
    streetloc.build(
        folder / "index", table(folder / "references.csv", indexed), feature_cache=folder / "features"
    )
    return folder / "index", indexed, own, elsewhere


@pytest.fixture
def first_pass(monkeypatch):
    """Spare the second looks, which are most of the time that calibrating takes."""
    monkeypatch.setattr(locate, "SURE_FROM", 0)


def statuses(index, records, **options):
    return [
        found.status for found in streetloc.Locator(index).locate_all([r.picture for r in records], **options)
    ]


def test_most_photos_are_found_and_those_located_are_right(london, tmp_path):
    index, _, own, _ = london
    result = streetloc.evaluate(index, table(tmp_path / "queries.csv", own[::2]))
    assert result.recall[1] >= 70
    assert result.located >= 45
    assert max(o.error_m for o in result.outcomes if o.location.status == "located") < 100


def test_strangers_are_not_located_in_an_index_an_area_or_one_image(london, tmp_path):
    index, indexed, _, elsewhere = london
    assert "located" not in statuses(index, elsewhere)
    assert "located" not in statuses(
        index, elsewhere[::2], near=streetloc.Circle(indexed[0].lat, indexed[0].lon, 15)
    )
    streetloc.build(tmp_path / "one", table(tmp_path / "one.csv", indexed[:1]))
    assert "located" not in statuses(tmp_path / "one", elsewhere[1::2])


def test_other_towns_do_not_match(london, shared_data):
    photos = sorted((shared_data / "camvid/test/images").iterdir())[::8]
    photos += [
        *sorted((shared_data / "cap-ferret").glob("*.jpg"))[::30],
        shared_data / "camera-files/SPHERE.JPG",
    ]
    found = [location.status for location in streetloc.Locator(london[0]).locate_all(photos)]
    assert "located" not in found
    assert found.count("no_match") >= 0.8 * len(found)


def test_an_area_says_when_the_photo_is_from_beyond_it(london):
    index, indexed, own, _ = london
    locator = streetloc.Locator(index)
    photo = next(record for record in own if locator.locate(record.picture, quick=True).status == "located")
    far = indexed[apart_m(indexed, [photo]).argmax()]
    wrong, empty, right = (
        locator.locate(photo.picture, near=streetloc.Circle(lat, lon, 60))
        for lat, lon in ((far.lat, far.lon), (0, 0), (photo.lat, photo.lon))
    )
    assert (wrong.status, empty.status, right.status) == ("no_match", "no_match", "located")
    assert apart_m([wrong.better_outside, empty.better_outside], [photo]).max() < 100
    assert "better outside" in wrong.note
    assert (empty.area_images, "no imagery" in empty.note) == (0, True)
    assert right.area_images == (apart_m(indexed, [photo]) <= 60).sum()


@pytest.mark.usefixtures("first_pass")
def test_calibrating_stores_a_fit_until_it_is_reset(london, tmp_path, run):
    index, _, own, _ = london
    index = shutil.copytree(index, tmp_path / "index")

    def chances():
        return [
            found.confidence for found in streetloc.Locator(index).locate_all([r.picture for r in own[:4]])
        ]

    shipped = chances()
    summary = streetloc.calibrate(index, table(tmp_path / "queries.csv", own[:60]))
    assert summary.photos == 60
    assert summary.after.right_place >= 95
    assert chances() != shipped
    assert run("calibrate", index, "--reset").returncode == 0
    assert chances() == shipped


@pytest.mark.usefixtures("first_pass")
def test_an_index_of_two_days_calibrates_itself(london, tmp_path):
    index, indexed, own, _ = london
    days = ["2024-05-01"] * len(indexed[::5]) + ["2024-06-01"] * len(own[::2])
    streetloc.build(
        tmp_path / "index",
        table(tmp_path / "both.csv", indexed[::5] + own[::2], captured_at=days),
        feature_cache=str(index.with_name("features")),
    )
    summary = streetloc.calibrate(tmp_path / "index")
    # A photo that could find itself would always be located.
    assert 10 < summary.after.located < 90


@pytest.mark.parametrize("own_photos", [False, True])
def test_calibrating_refuses_too_little_and_changes_nothing(town, town_index, own_photos):
    before = (town_index / "manifest.json").read_bytes()
    with pytest.raises(streetloc.InputError, match="too little to go on"):
        streetloc.calibrate(town_index, town.queries if own_photos else None)
    assert (town_index / "manifest.json").read_bytes() == before


def test_pictures_of_nothing_do_not_match_even_themselves(tmp_path):
    sky = np.linspace((70, 130, 220), (190, 215, 240), 240)[:, None].repeat(320, 1)
    noise = np.random.default_rng(0).integers(0, 256, sky.shape)
    rows = ["path,lat,lon"]
    for number, pixels in enumerate([0 * sky, sky, noise]):
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{50 + number},3")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    streetloc.build(tmp_path / "index", tmp_path / "table.csv")
    assert statuses(tmp_path / "index", scan(tmp_path / "table.csv")) == ["no_match"] * 3


def test_a_recipe_without_its_own_fit_locates_nothing(town, town_photos, tmp_path):
    (tmp_path / "mine.toml").write_text('[filter]\nkeep = "all"\nphoto_features = 199')
    streetloc.build(tmp_path / "index", town.queries, recipe=tmp_path / "mine.toml")
    location = streetloc.Locator(tmp_path / "index").locate(town_photos[0])
    assert (location.status, "calibrate" in location.note) == ("uncertain", True)
