import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.download.options import DownloadOptions
from streetloc.download.panoramax import Panoramax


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
