"""The page's tests run in the system's Chromium and Firefox."""

import csv
import io
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

_OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_PAINTED = """layer => [...document.querySelectorAll(`.${layer} canvas`)].some(
    tile => tile.getContext("2d").getImageData(0, 0, tile.width, tile.height).data.some(Boolean))"""
expect.set_options(timeout=30_000)


def _installed(variable, *programs):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, programs)), None)
    return path or pytest.skip(f"there is no {programs[0]} on PATH, and {variable} is not set")


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def chromium(playwright, downloads):
    path = _installed("STREETLOC_TEST_BROWSER", "chromium")
    return playwright.chromium.launch(executable_path=path, args=_OFFLINE, downloads_path=downloads)


@pytest.fixture(scope="package")
def firefox(playwright, downloads):
    # This channel drives a stock Firefox by WebDriver BiDi.
    path = _installed("STREETLOC_TEST_FIREFOX", "firefox-esr", "firefox")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path, downloads_path=downloads)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


class Visitor:
    """What a person does on the page. Anything else is asked of Playwright's page."""

    def __init__(self, page, downloads):
        self.page, self.downloads = page, downloads

    def __getattr__(self, name):
        return getattr(self.page, name)

    def press(self, name):
        self.get_by_role("button", name=name).click()

    def sees(self, selector, text):
        expect(self.locator(selector)).to_be_visible()
        expect(self.locator(selector)).to_contain_text(text)

    def counts(self, selector, number):
        expect(self.locator(selector)).to_have_count(number)

    def settle(self):
        self.counts("#photos .waiting", 0)

    def add(self, *files, wait=True):
        before = self.locator("#photos li").count()
        self.set_input_files("#files", list(files))
        self.counts("#photos li", before + len(files))
        if wait:
            self.settle()

    def choose(self, number):
        self.locator("#photos button").nth(number).click()

    def names(self):
        return self.locator("#photos b").all_inner_texts()

    def drag(self, selector, start, end):
        box = self.locator(selector).bounding_box()
        for (across, down), press in ((start, self.mouse.down), (end, self.mouse.up)):
            self.mouse.move(round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"]))
            press()

    def name_place(self, name, radius=""):
        self.fill("#place-name", name)
        self.fill("#place-radius", str(radius))
        self.click("#place-submit")

    def saved(self, button):
        """Return the file that a button saves. Firefox reports no downloads, so their folder is watched."""
        before = set(self.downloads.iterdir())
        self.press(button)
        for _ in range(600):
            self.wait_for_timeout(50)
            new = list(set(self.downloads.iterdir()) - before)
            if len(new) == 1 and new[0].suffix not in (".part", ".crdownload") and new[0].stat().st_size:
                return new[0].read_text("utf-8-sig")
        return pytest.fail(f"{button} saved nothing")

    def table(self):
        return list(csv.DictReader(io.StringIO(self.saved("Export CSV"))))

    def painted(self, layer):
        return self.evaluate(_PAINTED, layer)

    def on_map(self, expression):
        return self.evaluate(f"import('/map.js').then(({{ map }}) => {expression})")


@pytest.fixture
def visit(browser, downloads):
    """Open a server's page. Script errors and breaches of the content policy fail the test."""
    faults = []

    def open_page(server, path="/", *, ready=True, script=None, **options):
        page = browser.new_context(**options).new_page()
        page.on("pageerror", lambda error: faults.append(error))  # noqa: PLW0108 - it must take attributes.
        page.on(
            "console",
            lambda line: "Security Policy" in line.text.replace("-", " ") and faults.append(line.text),
        )
        if script:
            page.add_init_script(script)
        page.goto(str(server.base_url.join(path)))
        if ready:
            expect(page.locator("#summary")).to_contain_text("indexed image")
        return Visitor(page, downloads)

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
