import shutil

import pytest

import streetloc
from streetloc.city.districts import open_index
from streetloc.geodesy import distance_m
from streetloc.sources.scan import scan


def build(folder, records, north_deg=0, **options):
    table = folder.with_suffix(".csv")
    rows = (f"{r.picture.path},{r.lat + north_deg},{r.lon},{r.heading_deg}\n" for r in records)
    table.write_text("path,lat,lon,heading\n" + "".join(rows))
    streetloc.build(folder, table, **options)


@pytest.fixture(scope="module")
def panoramas(town):
    return sorted(scan(town.panoramas), key=lambda record: record.picture.path)


@pytest.fixture(scope="module")
def city(town, panoramas, tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    build(folder / "a", panoramas[8:])
    build(folder / "b", panoramas[:8], roads=town.roads)
    return folder


def test_two_districts_place_the_photos_of_both(city, town):
    result = streetloc.evaluate(city, town.queries)
    assert result.recall[1] == 100
    assert {outcome.location.street for outcome in result.outcomes} >= {"South Street", "East Street"}


def test_an_area_may_span_districts(city, panoramas, town_photos):
    area = streetloc.Circle(panoramas[8].lat, panoramas[8].lon, 20)
    found = streetloc.Locator(city).locate(town_photos[3], near=area, top=20)
    numbers = sorted(int(candidate.path[-7:-4]) for candidate in found.candidates)
    assert numbers[0] < 8 <= numbers[-1]
    assert all(distance_m(area.lat, area.lon, c.lat, c.lon) <= 20 for c in found.candidates)


def test_a_look_alike_in_another_district_is_a_rival(city, panoramas, town_photos, tmp_path):
    shutil.copytree(city / "b", tmp_path / "b")
    alone = streetloc.Locator(tmp_path)
    photo = next(photo for photo in town_photos if alone.locate(photo).status == "located")
    shutil.copytree(city / "b", tmp_path / "twin")
    build(tmp_path / "twin", panoramas[:8], north_deg=0.01)
    found = streetloc.Locator(tmp_path).locate(photo)
    assert {round(candidate.lat, 2) for candidate in found.candidates} == {41, 41.01}
    assert found.status != "located"


def test_a_claim_of_another_district_is_contradicted(city, panoramas, town_photos, tmp_path):
    for name in "ab":
        shutil.copytree(city / name, tmp_path / name)
    build(tmp_path / "a", panoramas[8:], north_deg=0.01)
    claim = panoramas[12].lat + 0.01, panoramas[12].lon
    found = streetloc.verify(streetloc.Locator(tmp_path), town_photos[:2], claim)
    assert {answer.verdict for answer in found} - {"unsure"} == {"contradicted"}
    assert all(answer.distance_m > 1000 for answer in found if answer.verdict == "contradicted")
    with pytest.raises(streetloc.StoreError, match="name one inside it"):
        streetloc.info(tmp_path)


def test_reopening_follows_the_folder_and_keeps_what_is_unchanged(city, tmp_path):
    shutil.copytree(city / "b", tmp_path / "b")
    first = open_index(tmp_path)
    assert open_index(tmp_path, first) is first
    shutil.copytree(city / "a", tmp_path / "a")
    assert open_index(tmp_path, first).districts[1] is first.districts[0]


def test_districts_of_different_recipes_are_refused(city, panoramas, tmp_path):
    shutil.copytree(city / "b", tmp_path / "b")
    build(tmp_path / "orb", panoramas[:1], recipe="orb")
    with pytest.raises(streetloc.StoreError, match="--refit"):
        streetloc.Locator(tmp_path)
