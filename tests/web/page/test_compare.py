import base64
import io
from dataclasses import asdict, replace

import numpy as np
import pytest
from PIL import Image

from streetloc.preprocessing.projection import Camera, cut_views
from streetloc.sources.record import Sphere

_PAINT = """async ([src, pane, view, size]) => {
    const { panoramaLens } = await import("/lenses.js");
    const image = Object.assign(new Image(), { src });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: size[0], height: size[1] });
    const lens = panoramaLens(image, pane);
    lens.paint(canvas, view, size);
    const turned = { zoom: 3, centre: lens.centreOn([0.9, 0.2]) };
    return [canvas.toDataURL(), lens.project([0.9, 0.2], turned, size)];
}"""
_SHOWN = "[...document.querySelectorAll('.pane canvas')].map(canvas => canvas.toDataURL())"
_SHARP = "() => [...document.querySelectorAll('.pane canvas')].every(c => c.width >= c.clientWidth)"


def test_a_panorama_is_seen_as_the_server_cuts_it(visit, client, locator):
    path = locator.index.record(0).picture.path
    camera, sphere = Camera(320, 240, 80, yaw_deg=170, pitch_deg=10), Sphere(pitch_deg=6, roll_deg=-9)
    pane = {"aspect": 4 / 3, "camera": asdict(camera), "sphere": asdict(sphere)}
    source = "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()
    # A whole window's width to the right is a turn of 2 tan(40°) radians.
    view, turned = {"zoom": 1, "centre": [1.5, 0.5]}, 170 + np.degrees(2 * np.tan(np.radians(40)))
    painted, centred = visit(client).evaluate(_PAINT, [source, pane, view, [320, 240]])
    [expected] = cut_views(np.asarray(Image.open(path)), sphere, [replace(camera, yaw_deg=turned)])
    seen = np.asarray(Image.open(io.BytesIO(base64.b64decode(painted.split(",")[1]))).convert("RGB"))
    assert np.abs(seen.astype(int) - expected).mean() < 2
    assert centred == pytest.approx([160, 120])


def test_the_comparison_fills_the_window_at_full_resolution_and_moves_as_one(
    visit, client, town_photos, tmp_path
):
    Image.open(town_photos[0]).resize((2400, 1800)).save(tmp_path / "large.tiff")
    page = visit(client, viewport={"width": 1000, "height": 600})
    page.add(tmp_path / "large.tiff")
    page.press("Compare closely")
    page.sees("#compare-note", "look around")
    page.sees(".pane:nth-child(1)", "2400 \N{MULTIPLICATION SIGN} 1800")
    page.sees(".pane:nth-child(2)", "1280 \N{MULTIPLICATION SIGN} 640")
    assert page.locator("#compare").bounding_box() == {"x": 0, "y": 0, "width": 1000, "height": 600}

    def shown():
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        while not page.evaluate(_SHARP):
            page.wait_for_timeout(50)
        return page.evaluate(_SHOWN)

    def moved_by(action):
        before = shown()
        action()
        return [was != now for was, now in zip(before, shown(), strict=True)]

    assert moved_by(lambda: page.click("#zoom-in")) == [True, True]
    assert moved_by(lambda: page.drag(".pane:nth-child(1)", (0.5, 0.5), (0.4, 0.5))) == [True, True]
    assert page.locator("#links polyline").count() > 5
    page.uncheck("#lines")
    page.counts("#links polyline", 0)
    page.get_by_label("Move both").uncheck()
    assert moved_by(lambda: page.drag(".pane:nth-child(2)", (0.9, 0.5), (0.1, 0.5))) == [False, True]
