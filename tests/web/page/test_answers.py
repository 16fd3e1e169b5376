import json
import re
import shutil
from itertools import combinations
from math import dist

import httpx
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

_CENTRES = """marks => marks.map(mark => mark.getBoundingClientRect())
    .map(({ x, y, width, height }) => [x + width / 2, y + height / 2])"""


def test_a_photo_gets_its_place_candidates_and_evidence_offline(visit, client, locator, town_photos):
    page, found = visit(client), locator.locate(town_photos[4])
    page.sees("#summary", f"{len(locator.index.lat_lon)} indexed images")
    assert page.painted("places")
    assert page.painted("roads")
    page.add(town_photos[4])
    page.sees("#verdict", f"{found.street}{found.lat:.6f}, {found.lon:.6f}")
    expect(page.locator(".camera path")).to_have_attribute("transform", f"rotate({found.heading:g})")
    page.counts("#candidates li", len(found.candidates))
    page.locator("#candidates button").nth(1).click()
    second = found.candidates[1]
    page.counts("#comparison g.inliers polyline", second.inliers + (second.keypoints or 0))
    page.counts("#comparison g[color='#ffffff']", second.keypoints or 0)
    page.sees("#guide", "In a right match")
    expect(page.locator("g.kept")).to_be_hidden()
    page.get_by_label("Building filter").check()
    expect(page.locator("g.kept")).to_be_visible()
    page.sees("#guide .features", "Green dots")
    marks = page.locator("#map .number, #map .camera circle").evaluate_all(_CENTRES)
    assert len(marks) == len(found.candidates) + 1
    assert min(dist(*pair) for pair in combinations(marks, 2)) > 22
    [feature] = json.loads(page.saved("Export GeoJSON"))["features"]
    assert feature["geometry"]["coordinates"] == [found.lon, found.lat]
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => new URL(entry.name).port)")
    assert set(loaded) == {str(client.base_url.port)}


def test_doubt_is_said_in_plain_words_and_has_no_radius(visit, proxy, client, town_photos):
    relay = proxy(client)
    page, replies = (
        visit(relay),
        [None, {"status": "uncertain"}, {"status": "no_match", "lat": None, "lon": None}],
    )

    def alter(answer):
        if answer.url.path != "/api/explain":
            return None
        if not (changes := replies.pop(0)):
            return httpx.Response(429, headers={"Retry-After": "0"})
        return httpx.Response(200, json=answer.json() | {"location": answer.json()["location"] | changes})

    relay.alter = alter
    for words in ("Unsure.*somewhere else.*Best guess", "Not found.*Nothing in this index"):
        page.add(town_photos[0])
        page.sees("#verdict", re.compile(words))
        expect(page.locator("#verdict")).not_to_contain_text("radius")
        page.counts("#map .radius", 0)


def test_a_panoramas_directions_add_up_to_its_inliers(visit, client, locator):
    path = locator.index.record(2).picture.path
    page, [best] = visit(client), locator.locate(path, top=1).candidates
    page.add(path)
    page.sees("#candidates li:first-child", f"{best.inliers} inliers")
    page.sees("#caption", f"of its {best.inliers} inliers")
    drawn = 0
    for direction in page.locator("#directions button").all():
        direction.click()
        drawn += page.locator("#comparison g.inliers polyline").count()
    assert drawn == best.inliers
    page.press("It is a flat photo")
    page.sees("#verdict", "taken as a flat photo")


def test_an_edit_that_was_undone_is_named_and_the_file_can_still_be_seen(
    visit, client, town_photos, tmp_path
):
    ImageOps.mirror(Image.open(town_photos[0])).save(tmp_path / "flipped.png")
    page = visit(client)
    page.add(tmp_path / "flipped.png")
    page.sees("#verdict", "The picture seems mirrored")
    page.sees("#comparison", "Your photo, corrected")
    page.press("Compare closely")
    expect(page.locator("#links polyline").first).to_be_attached()
    page.get_by_label("Uncorrected file").check()
    page.counts("#links polyline", 0)


def test_a_claim_gets_a_verdict_and_a_report(visit, client, town_photos):
    page = visit(client)
    page.add(town_photos[0])
    page.press("Check a claim")
    page.name_place("Nowhere")
    page.sees("#place-error", "no street called Nowhere")
    page.fill("#place-name", "sou")
    page.counts("#streets option[value='South Street']", 1)
    page.name_place("south st")
    page.sees("#verdict", re.compile("Claim confirmed.*claimed to be within 30 m of South Street"))
    assert [(row["verdict"], row["claim"]) for row in page.table()] == [("confirmed", "South Street")]
    assert "--at=South Street" in page.saved("Save report")
    page.press("Clear")
    page.press("Check a claim")
    page.name_place("41.00033, -34.99945", 5)
    page.get_by_role("button", name="Best at the claimed place").click()
    page.sees("#comparison", "Best at the claimed place")


def test_a_video_and_chosen_photos_are_located_together(visit, client, locator, video):
    page = visit(client)
    page.set_input_files("#files", video)
    page.sees("#verdict", re.compile(r"walk.mp4#t=0.0 · one of 3 located together"))
    expected = [(f"walk.mp4#t={n}.0", found.lat) for n, found in enumerate(locator.locate_together(video))]
    assert [(row["photo"], float(row["lat"])) for row in page.table()] == expected
    page.counts("#map .track", 1)
    page.press("Locate separately")
    page.counts("#map .track", 0)
    page.press("Locate together")
    page.get_by_label("walk.mp4#t=2.0").uncheck()
    page.press("Locate these together")
    page.sees("#verdict", "one of 2 located together")
    page.settle()
    page.press("Export a report")
    page.sees("#notice", "these differ")
    assert "--together" in page.saved("Save report")


def test_markup_in_names_and_credits_stays_text(visit, proxy, serve, marked):
    relay, name = proxy(serve(marked.locator)), "\"><u onclick=window.ran=1>'s.jpg"
    # Without the policy, the page's own care is all that stands in the way.
    relay.alter = lambda answer: answer.headers.__delitem__("Content-Security-Policy")
    page = visit(relay)
    page.add({"name": name, "mimeType": "image/jpeg", "buffer": marked.source.read_bytes()})
    page.sees("#verdict", name)
    page.press("Compare closely")
    page.sees(".pane:nth-child(2)", marked.credit)
    page.click("#compare .primary")
    for part in ("#candidates", "#caption"):
        page.sees(part, marked.source.name)
        page.sees(part, marked.credit)
    [row] = page.table()
    assert (row["photo"], row["match_credit"]) == (name, f"'{marked.credit}")
    page.add({"name": "<u>bad.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    page.counts("u, body script, img[src=x]", 0)
    assert page.evaluate("window.ran") is None


def test_a_source_image_that_has_gone_is_said_so_beside_the_answer(visit, serve, marked, tmp_path):
    page, moved = visit(serve(marked.locator)), shutil.move(marked.source, tmp_path / "moved.jpg")
    try:
        page.add(moved)
        page.sees("#caption", "The source image has moved")
        page.sees("#candidates", marked.source.name)
        page.press("Compare closely")
        page.sees("#compare-note", "The source image has moved")
    finally:
        shutil.move(moved, marked.source)


def test_a_keyboard_is_enough_and_a_phone_needs_no_sideways_scrolling(visit, client, town_photos):
    page = visit(client, viewport={"width": 360, "height": 700})

    def press(name, key="Enter", step="Tab"):
        for _ in range(40):
            if page.evaluate("(e = document.activeElement).labels?.[0]?.innerText ?? e.innerText") == name:
                return page.keyboard.press(key)
            page.keyboard.press(step)
        pytest.fail(f"{step} never reaches {name}")

    with page.expect_file_chooser() as chooser:
        press("Add photos")
    chooser.value.set_files(town_photos[0])
    page.sees("#verdict", "Located")
    press("Crop photo")
    press("Left", "PageUp")
    press("Locate this part")
    page.sees("#verdict", "cropped to 10\N{EN DASH}100% across")
    press("Limit the search area")
    press("Use this view")
    page.sees("#verdict", "searched only within")
    press("Compare closely")
    page.sees("#compare-note", "Arrow keys")
    page.keyboard.press("+")
    page.sees("#zoom-level", "1.5")
    page.keyboard.press("Escape")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
