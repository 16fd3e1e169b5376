import re

import pytest
from PIL import Image
from playwright.sync_api import expect

import streetloc


def test_every_answer_follows_the_area_in_force(visit, client, town_photos):
    page = visit(client)
    page.add(*town_photos[:2])
    page.press("Limit the search area")
    page.drag("#map", (0.05, 0.2), (0.08, 0.2))
    page.sees("#totals", "2 not found")
    page.sees("#verdict", re.compile("searched only within.*no imagery in the search area"))
    assert all(row["note"].startswith("Searched only within") for row in page.table())
    page.choose(1)
    page.press("Clear")
    page.sees("#totals", "2 located")

    page.choose(0)
    page.press("Limit the search area")
    page.press("Name a place")
    page.name_place("north st", 3)
    page.sees("#verdict", re.compile("3 m of North Street.*better outside the search area"))
    expect(page.locator("#verdict")).not_to_contain_text("Nothing in this index")
    page.sees("#map .outside", "Better match")
    page.press("Search everywhere")
    page.sees("#totals", "2 located")


def test_this_view_is_all_of_it_and_the_whole_coverage_is_a_click_away(visit, client):
    page = visit(client)
    whole = page.on_map("map.getBounds().toBBoxString()")
    page.on_map("void map.setZoom(10, { animate: false })")
    assert page.painted("roads")
    page.press("Limit the search area")
    corner_m = page.on_map("map.getCenter().distanceTo(map.getBounds().getSouthEast())")
    page.press("Use this view")
    assert page.evaluate("import('/case.js').then(({ scope }) => scope.radius_m)") > 0.99 * corner_m
    page.press("Clear")
    page.press("Whole coverage")
    assert page.on_map("map.getBounds().toBBoxString()") == whole


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # Only its protocol has several fingers.
def test_a_pinch_zooms_and_only_one_finger_draws_an_area(visit, client, town_photos):
    page = visit(client, viewport={"width": 390, "height": 800}, has_touch=True)
    session = page.context.new_cdp_session(page.page)

    def spread(selector, *directions):
        page.locator(selector).scroll_into_view_if_needed()
        box = page.locator(selector).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, reach in ("touchStart", 20), ("touchMove", 50), ("touchMove", 80), ("touchEnd", 0):
            points = [{"x": x + way * reach, "y": y, "id": n} for n, way in enumerate(directions) if reach]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    page.press("Limit the search area")
    spread("#map", -1, 1)
    page.counts("#map .area", 0)
    page.sees("#drawing", "Use this view")
    spread("#map", 1)
    page.sees("#scoped", "Searching only")
    page.press("Clear")
    page.add(town_photos[0])
    page.press("Compare closely")
    page.sees("#compare-note", "pinch")
    spread(".pane:nth-child(1)", -1, 1)
    page.sees("#zoom-level", "4.0")


def test_tiles_wait_to_be_chosen_and_their_failure_costs_nothing(visit, serve, locator, other_site, tmp_path):
    origin, asked = other_site
    page = visit(serve(locator, basemap=streetloc.Basemap(origin + "/tile.png?{z},{x},{y}", "<u>Tiles")))
    assert not asked
    page.check("#basemap")
    page.sees("#basemap-note", "No tiles came")
    assert page.painted("roads")
    page.uncheck("#basemap")
    page.sees("#basemap-note", "where you look")
    Image.new("RGB", (256, 256)).save(tmp_path / "tile.png")
    page.check("#basemap")
    expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
    page.sees("#map-key", re.compile(r"where you look.\s*<u>Tiles"))
