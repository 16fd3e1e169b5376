import re
import shutil

import pytest
from playwright.sync_api import expect

_HAND_OVER = """([type, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], `${type}.jpg`));
    const event = new Event(type, { bubbles: true });
    document.body.dispatchEvent(Object.assign(event, { dataTransfer: data, clipboardData: data }));
}"""
_STORED = """import("/store.js").then(async ({ readAll }) =>
    (await Promise.all(["files", "photos", "settings"].map(readAll))).flat().length)"""
_EDGES = "sliders => sliders.map(slider => slider.valueAsNumber)"


@pytest.fixture
def folder(town_photos, tmp_path):
    (tmp_path / "trip/day 2").mkdir(parents=True)
    for name in ("10.jpg", "9.jpg", "day 2/1.jpg", "._9.jpg", "notes.txt"):
        shutil.copy(town_photos[0], tmp_path / "trip" / name)
    return tmp_path / "trip"


def test_a_case_outlasts_a_reload_until_it_is_forgotten(visit, proxy, client, town_photos, tmp_path):
    relay, own = proxy(client), shutil.copy(town_photos[1], tmp_path / "mine.jpg")
    page = visit(relay)
    page.add(town_photos[0], own)
    own.rename(tmp_path / "renamed.jpg")
    page.choose(1)
    page.press("Crop photo")
    page.drag("#crop-frame", (0.1, 0.1), (0.9, 0.9))
    page.press("Locate this part")
    page.sees("#verdict", re.compile("cropped.*Confidence"))
    before = page.locator("#findings").inner_text()
    assert [row["note"][:10] for row in page.table()] == ["", "Cropped to"]
    relay.asked.clear()
    page.reload()
    page.sees("#summary", "indexed")
    expect(page.locator("#findings")).to_have_text(before, use_inner_text=True)
    assert not any("explain" in path for path in relay.asked)
    page.press("Compare closely")
    page.sees(".pane:nth-child(1)", "640")
    page.click("#compare .primary")
    page.press("Forget case")
    page.press("Forget everything")
    page.sees("#welcome", "Where was it taken?")
    assert page.evaluate(_STORED) == 0


def test_the_list_totals_sorts_maps_and_undoes(visit, client, town_photos):
    page = visit(client)
    page.evaluate(_HAND_OVER, ["paste", list(b"text")])
    page.sees("#verdict", re.compile("not a JPEG", re.IGNORECASE))
    page.evaluate(_HAND_OVER, ["drop", list(town_photos[5].read_bytes())])
    page.sees("#verdict", "drop.jpg")
    page.add(town_photos[0])
    page.sees("#tally", re.compile("3 photos.*2 located1 failed.*Try 1 again", re.DOTALL))
    assert [bool(row["error"]) for row in page.table()] == [True, False, False]
    page.select_option("#order", "name")
    assert page.names() == ["00.jpg", "drop.jpg", "paste.jpg"]
    page.select_option("#order", "answer")
    assert page.names() == ["drop.jpg", "00.jpg", "paste.jpg"]
    page.press("All answers")
    page.locator("#map [title='drop.jpg']").click()
    page.sees("#verdict", "drop.jpg")
    page.dblclick("#remove")
    assert page.names() == ["00.jpg", "paste.jpg"]
    page.press("Undo")
    page.sees("#verdict", re.compile("Located.*drop.jpg"))
    page.evaluate(_STORED)
    page.reload()
    page.counts("#photos li", 3)


def test_the_crop_box_is_drawn_moved_and_resized_and_a_click_leaves_it(visit, client, town_photos):
    page = visit(client)
    page.add(town_photos[0])
    page.press("Crop photo")
    for start, end, edges in (
        ((0.6, 0.7), (0.2, 0.1), [20, 10, 60, 70]),
        ((0.9, 0.9), (0.9, 0.9), [20, 10, 60, 70]),
        ((0.4, 0.4), (0.5, 0.9), [30, 40, 70, 100]),
        ((0.7, 0.4), (0.9, 0.2), [30, 20, 90, 100]),
    ):
        page.drag("#crop-frame", start, end)
        assert page.locator("#crop-edges input").evaluate_all(_EDGES) == edges


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # Only its protocol can choose a folder.
def test_a_chosen_folder_gives_its_photos_in_order(visit, client, folder):
    page = visit(client)
    page.set_input_files("#folder", folder)
    page.counts("#photos li", 3)
    assert page.names() == ["9.jpg", "10.jpg", "1.jpg"]


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # Only its protocol can drop a folder.
def test_a_dropped_folder_gives_its_photos_in_order(visit, client, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    page = visit(client)
    session = page.context.new_cdp_session(page.page)
    data = {"items": [], "files": [str(folder), str(tmp_path / "empty")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 300, "data": data})
    page.sees("#notice", "“empty” holds no photos")
    assert page.names() == ["9.jpg", "10.jpg", "1.jpg"]
    page.sees("#totals", "3 located")
