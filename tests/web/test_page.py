import csv
import io
import json
import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import streetloc

_OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_PAINTED = """layer => [...document.querySelectorAll(`.${layer} canvas`)].some(
    tile => tile.getContext("2d").getImageData(0, 0, tile.width, tile.height).data.some(Boolean))"""
_HAND_OVER = """([type, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], `${type}.jpg`));
    document.body.dispatchEvent(type === "drop"
        ? new DragEvent(type, { dataTransfer: data, bubbles: true })
        : new ClipboardEvent(type, { clipboardData: data, bubbles: true }));
}"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("STREETLOC_TEST_BROWSER") or shutil.which("chromium")
    if not path:
        pytest.skip("there is no chromium on PATH, and STREETLOC_TEST_BROWSER is not set")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a server's page. Script errors and breaches of the content policy fail the test."""
    faults = []

    def open_page(client, path="/", **options):
        page = browser.new_page(**options)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(str(client.base_url.join(path)))
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture
def other_site(tmp_path):
    """A second origin on loopback, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def answered(page, action):
    """Do something that locates a photo, and return the server's answer once it is shown."""
    with page.expect_response("**/api/explain?*") as response:
        action()
    expect(page.locator(".waiting")).to_have_count(0)
    return response.value


def add(page, files):
    return answered(page, lambda: page.set_input_files("#files", files))


def exported(page, name):
    with page.expect_download() as download:
        page.get_by_label(f"Export {name}").click()
    return download.value.path().read_text("utf-8-sig")


def drag(page, selector, start, end):
    box = page.locator(selector).bounding_box()
    for (across, down), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        press()


def test_a_photo_gets_its_place_candidates_and_evidence_offline(visit, client, locator, town_photos):
    page = visit(client)
    expect(page.locator("#summary")).to_contain_text(f"{len(locator.index.lat_lon)} indexed images")
    assert page.evaluate(_PAINTED, "places")
    assert page.evaluate(_PAINTED, "roads")
    path, found = max(((p, locator.locate(p)) for p in town_photos), key=lambda pair: pair[1].confidence)
    add(page, path)
    expect(page.locator("#verdict")).to_contain_text(f"{found.lat:.6f}, {found.lon:.6f}")
    expect(page.locator(".camera path")).to_have_attribute("transform", f"rotate({found.heading:g})")
    expect(page.locator("#candidates li")).to_have_count(len(found.candidates))
    page.locator("#candidates button").nth(1).click()
    expect(page.locator("g.inliers polyline")).to_have_count(found.candidates[1].inliers)
    expect(page.locator("g.kept")).to_be_hidden()
    page.get_by_label("Building filter").check()
    expect(page.locator("g.kept")).to_be_visible()
    [feature] = json.loads(exported(page, "GeoJSON"))["features"]
    assert feature["geometry"]["coordinates"] == [found.lon, found.lat]
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => new URL(entry.name).port)")
    assert set(loaded) == {str(client.base_url.port)}


@pytest.mark.parametrize(
    ("changes", "words", "circles"),
    [
        (
            {"status": "uncertain", "lat": 41, "lon": -35, "error_radius_m": 12.2},
            "Unsure.*best guess.*12 m",
            1,
        ),
        ({"status": "no_match", "lat": None, "lon": None}, "Not found.*Nothing in this index", 0),
    ],
)
def test_doubt_is_said_in_plain_words(visit, client, photo, town_photos, changes, words, circles):
    answer = client.post("/api/explain?top=1", files=photo).json()
    answer["location"] |= changes
    page, replies = visit(client), [{"status": 429, "headers": {"Retry-After": "0"}}, {"json": answer}]
    page.route("**/api/explain?*", lambda route: route.fulfill(**replies.pop(0)))
    add(page, town_photos[0])
    expect(page.locator("#verdict")).to_contain_text(re.compile(words))
    expect(page.locator("#map .radius")).to_have_count(circles)


def test_photos_can_be_dropped_and_pasted_and_a_bad_one_says_why(visit, client, town_photos):
    page = visit(client)
    answered(page, lambda: page.evaluate(_HAND_OVER, ["drop", list(town_photos[0].read_bytes())]))
    answered(page, lambda: page.evaluate(_HAND_OVER, ["paste", list(b"text")]))
    expect(page.locator("#verdict")).to_contain_text("not a JPEG")
    rows = csv.DictReader(io.StringIO(exported(page, "CSV")))
    assert [(row["photo"], bool(row["error"])) for row in rows] == [("drop.jpg", False), ("paste.jpg", True)]
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#verdict")).to_contain_text("drop.jpg")


def test_dragging_crops_the_photo_and_limits_the_area(visit, client, town_photos):
    page = visit(client)
    add(page, town_photos[0])
    page.get_by_role("button", name="Crop photo").click()
    drag(page, "#crop-frame", (0.75, 0.9), (0.25, 0.1))
    cropped = answered(page, page.get_by_role("button", name="Locate this part").click)
    assert cropped.json()["evidence"][0]["photo"]["aspect"] == pytest.approx(320 / 384, abs=0.03)
    page.get_by_role("button", name="Limit the search area").click()
    far_from_town = answered(page, lambda: drag(page, "#map", (0.9, 0.9), (0.92, 0.9)))
    assert far_from_town.json()["location"]["candidates"] == []
    expect(page.locator("#verdict")).to_contain_text(re.compile("Not found.*cropped.*search area"))
    assert answered(page, page.get_by_role("button", name="Clear the").click).json() == cropped.json()


def test_a_keyboard_is_enough_and_a_phone_needs_no_sideways_scrolling(visit, client, town_photos):
    page = visit(client, viewport={"width": 360, "height": 700})

    def press(name, key="Enter"):
        for _ in range(40):
            if page.evaluate("(e = document.activeElement).labels?.[0]?.innerText ?? e.innerText") == name:
                return page.keyboard.press(key)
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {name}")

    with page.expect_file_chooser() as chooser:
        press("Add photos")
    answered(page, lambda: chooser.value.set_files(town_photos[0]))
    press("Crop photo")
    press("Left", "PageUp")
    assert "crop=0.1%2C0%2C1%2C1" in answered(page, lambda: press("Locate this part")).url
    press("Limit the search area")
    assert "radius=" in answered(page, lambda: press("Use this view")).url
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_in_names_and_credits_stays_text(visit, serve, marked):
    # Without the policy, the page's own care is all that stands in the way.
    page, name = visit(serve(marked.locator), bypass_csp=True), "\"><u onclick=window.ran=1>'s.jpg"
    add(page, {"name": name, "mimeType": "image/jpeg", "buffer": marked.source.read_bytes()})
    expect(page.locator("#verdict")).to_contain_text(name)
    for part in ("#candidates", "#caption"):
        expect(page.locator(part)).to_contain_text(marked.source.name)
        expect(page.locator(part)).to_contain_text(marked.credit)
    [row] = csv.DictReader(io.StringIO(exported(page, "CSV")))
    assert (row["photo"], row["match_credit"]) == (name, f"'{marked.credit}")
    add(page, {"name": "<u>bad.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    expect(page.locator("u, body script, img[src=x]")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_a_source_image_that_has_gone_is_said_so_beside_the_answer(visit, serve, marked, tmp_path):
    page, moved = visit(serve(marked.locator)), shutil.move(marked.source, tmp_path / "moved.jpg")
    try:
        add(page, moved)
    finally:
        shutil.move(moved, marked.source)
    expect(page.locator("#caption")).to_contain_text("The source image has gone")
    expect(page.locator("#candidates")).to_contain_text(marked.source.name)


def test_tiles_are_asked_for_only_once_the_basemap_is_chosen(visit, serve, locator, other_site, tmp_path):
    origin, asked = other_site
    Image.new("RGB", (256, 256)).save(tmp_path / "tile.png")
    page = visit(serve(locator, basemap=streetloc.Basemap(origin + "/tile.png?{z},{x},{y}", "<u>Tiles")))
    expect(page.locator("#summary")).to_contain_text("indexed images")
    assert not asked
    page.get_by_label("Basemap").check()
    expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
    expect(page.get_by_text("<u>Tiles")).to_be_visible()
    assert asked


def test_a_page_of_another_site_is_refused(browser, client, other_site):
    with browser.new_page() as page:
        page.goto(other_site[0])
        with page.expect_response("**/api/locate") as response:
            url = str(client.base_url.join("/api/locate"))
            page.set_content(f"<form method=post enctype=multipart/form-data action={url}><button>")
            page.click("button")
        assert response.value.status == 403


def test_the_page_asks_for_the_token_until_it_is_right(visit, serve, locator):
    page = visit(serve(locator, token="a-token-for-these-tests"))
    for token, words in (("wrong", "That token was refused"), ("a-token-for-these-tests", "indexed images")):
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(re.compile(words))).to_be_visible()


def test_the_api_docs_work_offline(visit, client):
    page = visit(client, "/docs")
    page.get_by_text("/api/locate").click()
    expect(page.get_by_text("multipart/form-data")).to_be_attached()
