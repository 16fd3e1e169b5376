import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.download.options import DownloadOptions
from streetloc.download.panoramax import Panoramax
from streetloc.sources.scan import scan


def test_a_catalogue_s_pages_are_followed(world):
    world.page_size = 2
    for number in range(5):
        world.add(str(number), 15 * number)
    assert world.download().downloaded == 5


def test_malformed_items_are_counted_and_cost_no_others(world):
    world.add("good", 0)
    world.add("heading", 20, heading="north")
    world.add("text", 40, stac={"license": "\ud800"})
    report = world.download()
    assert (report.downloaded, report.unusable) == (1, 2)


@pytest.mark.parametrize(
    ("margins", "full_size", "size"),
    [(None, False, "sd"), (None, True, "hd"), ([0, 500, 0, 500], False, "hd")],
)
def test_originals_are_taken_on_request_and_for_cropped_panoramas(world, margins, full_size, size):
    camera = {"field_of_view": 360, "sensor_array_dimensions": [4000, 2000], "visible_area": margins}
    world.add("a", 0, stac={"pers:interior_orientation": camera})
    world.download(full_size=full_size)
    assert world.log[-1][:2] == ("/files/a", {"size": size})


def test_a_partial_panorama_does_not_replace_a_whole_one(world):
    camera = {
        "field_of_view": 360,
        "sensor_array_dimensions": [4000, 2000],
        "visible_area": [1000, 0, 1000, 0],
    }
    world.add("half", 0, stac={"pers:interior_orientation": camera})
    world.add("whole", 2, year=2019)
    assert world.download().downloaded == 2


@pytest.mark.parametrize(
    ("yaw", "pitch", "roll", "heading"),
    [(120, 2, -1, 330), (120, 0, -1, 90), (120, 2, None, 90), (90.3, 2, -1, 90)],
)
def test_the_yaw_turns_a_panorama_only_as_part_of_a_whole_pose(world, yaw, pitch, roll, heading):
    world.add("a", 0, heading=90, stac={"pers:yaw": yaw, "pers:pitch": pitch, "pers:roll": roll})
    (record,) = scan(world.download().table)
    assert record.heading_deg == heading


@pytest.mark.parametrize(("is_catalogue", "sent"), [(True, 1), (False, 2)])
def test_flat_photos_are_left_out_by_a_server_that_can(world, is_catalogue, sent):
    world.is_catalogue = is_catalogue
    world.add("a", 0)
    world.add("b", 20, pano=False)
    assert (world.download(panoramas_only=True).downloaded, world.items_sent) == (1, sent)


@pytest.mark.parametrize("has_map", [True, False])
def test_after_one_full_page_dense_boxes_are_split_before_they_are_searched(world, monkeypatch, has_map):
    for module in ("service", "panoramax"):
        monkeypatch.setattr(f"streetloc.download.{module}.SEARCH_LIMIT", 50)
    monkeypatch.setattr("streetloc.download.client._WORKERS", 1)
    if not has_map:
        search = world.panoramax
        world.panoramax = lambda path, *rest: search(path, *rest) if path == "search" else (404, b"")
    for number in range(600):
        world.add(str(number), number % 60 * 41 + 3, number // 60 * 31 + 3)
    assert world.download((2.35, 48.85, 2.385, 48.853), dry_run=True).found == 600
    assert (world.items_sent <= 600 + 2 * 50) == has_map


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["href", "sd", "name", "roles"]), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from(["id", "geometry", "properties", "assets", "providers"]), JSON)
def test_any_item_is_parsed_or_marked_unusable(key, value):
    item = {
        "id": "a",
        "geometry": {"coordinates": [2, 48]},
        "properties": {},
        "assets": {"sd": {"href": "a"}},
    }

    class Canned:
        def get_json(self, *_):
            return {"features": [item | {key: value}, item]}

    first, second = Panoramax(Canned(), DownloadOptions()).search((0, 0, 9, 50)).shots
    assert first is None or (first.lat, first.lon) == (48, 2)
    assert second.id == "a"
