import re
import shutil
import ssl
import threading

import httpx
import pytest
import trustme
from playwright.sync_api import expect

import streetloc

TOKEN = "a-token-for-these-tests"
# A photo's deadline, which is over a minute, becomes a second while `hurried` is set.
_HURRY = """{ const wait = setTimeout;
    window.setTimeout = (then, ms) => wait(then, window.hurried && ms > 65000 ? 1000 : ms); }"""


def enter_token(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")


def test_photos_wait_for_a_server_that_is_away(visit, proxy, client, town_photos):
    relay = proxy(client)
    page = visit(relay)
    relay.down = True
    page.add(*town_photos[:4], wait=False)
    page.sees("#trouble", "cannot be reached")
    page.sees("#verdict", "Waiting for the server")
    page.sees("#progress", "0 of 4 done")
    relay.down = False
    page.sees("#totals", "4 located")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_hung_request_ends_and_costs_no_earlier_answer(visit, proxy, client, town_photos):
    relay, released = proxy(client), threading.Event()
    page = visit(relay, script=_HURRY)
    page.add(town_photos[0])
    page.evaluate("window.hurried = true")
    relay.alter = lambda answer: answer.url.path == "/api/explain" and not released.wait(30)
    page.press("It is a panorama")
    page.sees("#verdict", re.compile("Out of date.*It was: located.*did not answer.*Position"))
    page.add(town_photos[1])
    assert [(row["status"], row["note"]) for row in page.table()] == [
        ("located", "Out of date."),
        ("error", ""),
    ]
    released.set()
    page.evaluate("window.hurried = false")
    page.press("Try 2 again")
    page.sees("#verdict", "Located")
    page.settle()
    page.counts("#photos .stale", 0)


def test_an_open_page_follows_a_removal(visit, serve, locator, town_index, town_photos, tmp_path):
    folder, [best] = (
        shutil.copytree(town_index, tmp_path / "index"),
        locator.locate(town_photos[0], top=1).candidates,
    )
    page, name = visit(serve(streetloc.Locator(folder))), best.path.rpartition("/")[2]
    page.add(*town_photos[:2])
    page.sees("#candidates", name)
    streetloc.remove(folder, ids=[best.id])
    page.sees("#summary", f"{len(locator.index.lat_lon) - 1} indexed images")
    page.sees("#photos li:nth-child(2)", "Out of date")
    for number in (0, 1):
        page.choose(number)
        page.settle()
        page.counts("#candidates li", 5)
        expect(page.locator("#candidates")).not_to_contain_text(name)


def test_the_token_can_be_declined_mistyped_and_padded(visit, serve, locator):
    page = visit(serve(locator, token=TOKEN), ready=False)
    page.sees("#gate", "needs its token")
    page.keyboard.press("Escape")
    page.press("Enter the token")
    enter_token(page, "wrong")
    page.sees("#gate", "That token was refused")
    enter_token(page, f" {TOKEN} ")
    page.sees("#summary", "indexed images")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_late_refusal_does_not_reject_the_new_token(visit, proxy, serve, locator):
    relay, released = proxy(serve(locator, token=TOKEN)), threading.Event()
    relay.alter = lambda answer: answer.url.path == "/api/streets" and not released.wait(30)
    page = visit(relay, ready=False)
    page.sees("#gate", "needs its token")
    page.evaluate("import('/api.js').then(({ getJson }) => void (window.late = getJson('streets?q=north')))")
    enter_token(page, TOKEN)
    page.sees("#summary", "indexed images")
    released.set()
    assert page.evaluate("Promise.race([late, new Promise(done => setTimeout(done, 20000))])") == [
        "North Street"
    ]
    expect(page.locator("#gate")).to_be_hidden()


def test_everything_works_behind_an_https_proxy(visit, proxy, serve, locator, photo, town_photos):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    relay = proxy(serve(locator, token=TOKEN), authority.issue_cert("127.0.0.1"))
    with httpx.Client(base_url=relay.base_url, verify=trusting, trust_env=False, timeout=60) as outside:
        signed = {"Authorization": f"Bearer {TOKEN}"}
        assert outside.post("/api/locate", files=photo).status_code == 401
        assert outside.post("/api/locate", files=photo, headers=signed).json()["status"] == "located"
        assert (
            outside.get("/api/index", headers=signed | {"Origin": "https://127.0.0.1:1"}).status_code == 403
        )
    page = visit(relay, ready=False, ignore_https_errors=True)
    enter_token(page, TOKEN)
    page.sees("#summary", "indexed images")
    page.add(town_photos[0])
    assert [row["status"] for row in page.table()] == ["located"]
    page.press("Compare closely")
    page.sees("#compare-note", "look around")
    loaded = page.evaluate(
        "performance.getEntriesByType('resource').map(entry => new URL(entry.name).origin)"
    )
    assert set(loaded) == {str(relay.base_url)}


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_page_of_another_site_is_refused(browser, client, other_site):
    with browser.new_page() as page:
        page.goto(other_site[0])
        with page.expect_response("**/api/locate") as response:
            url = str(client.base_url.join("/api/locate"))
            page.set_content(f"<form method=post enctype=multipart/form-data action={url}><button>")
            page.click("button")
        assert response.value.status == 403


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_the_api_docs_work_offline(visit, client):
    page = visit(client, "/docs", ready=False)
    page.get_by_text("/api/locate").click()
    expect(page.get_by_text("multipart/form-data")).to_be_attached()
