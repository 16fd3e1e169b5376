import csv
import hashlib
import io
import json
import re
from html.parser import HTMLParser

import av
import numpy as np
import pytest
from PIL import Image

import streetloc
from streetloc.geodesy import move
from streetloc.tasks import report
from streetloc.tasks.claims import Claim, judge


@pytest.mark.parametrize(
    ("status", "north_m", "covered", "plausible", "verdict"),
    [
        ("located", 49, True, False, "confirmed"),
        ("located", 85, True, False, "unsure"),
        ("located", 95, True, False, "contradicted"),
        ("located", 95, True, True, "unsure"),
        ("located", 5000, False, False, "not_covered"),
        ("uncertain", 0, True, False, "unsure"),
        ("uncertain", 5000, True, False, "unsure"),
    ],
)
def test_only_a_located_photo_settles_a_claim(locator, status, north_m, covered, plausible, verdict):
    lat, lon = map(float, move(10, 20, (0, north_m)))
    claim = Claim(streetloc.Circle(10, 20, 50), np.array([covered]))
    location = streetloc.Location("a.jpg", status, lat, lon, error_radius_m=20)
    found = judge(locator.index, claim, location, plausible=plausible)
    assert found.verdict == verdict
    assert found.distance_m == pytest.approx(north_m, abs=0.1)


def test_claims_of_points_and_streets(locator, placed):
    photo, truth = placed
    assert locator.locate(photo).street == "South Street"
    for at in (truth, "{},{}".format(*truth), "south st"):
        assert streetloc.verify(locator, photo, at)[0].verdict == "confirmed"
    [far] = streetloc.verify(locator, photo, (48.85, 2.35))
    assert far.verdict == "not_covered"
    assert "South Street" in far.reason
    assert streetloc.verify(locator, np.zeros((99, 99), np.uint8), truth)[0].verdict == "unsure"


def test_a_street_limits_the_search(locator, placed):
    found = locator.locate(placed[0], near=streetloc.Street("East Street", 3), top=20)
    assert 0 < found.area_images < 9
    assert {candidate.street for candidate in found.candidates} <= {"East Street", "North Street"}
    assert "South Street" in found.note


def test_the_command_prints_a_verdict_a_line_and_saves_a_report(run, town_index, placed, tmp_path):
    page = tmp_path / "claim.html"
    arguments = [placed[0], "gone.jpg", "--at", "South Street", "--format", "json", "--report", page]
    done = run("verify", town_index, *arguments)
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["confirmed", "error"]
    assert done.returncode == 1
    assert "1 confirmed" in page.read_text()


def test_a_report_is_self_contained_and_names_stay_text(locator, placed, tmp_path):
    photo, page, tags = tmp_path / '"><script>x<b>.jpg', tmp_path / "report.html", []
    photo.write_bytes(placed[0].read_bytes())
    assert streetloc.locate_with_report(locator, photo, page) == [locator.locate(photo)]
    text, parser = page.read_text(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    loaded = [own.get("src") or own["href"] for tag, own in tags if tag in ("img", "image")]
    assert len(loaded) >= 2
    assert all(address.startswith("data:image/jpeg") for address in loaded)
    assert hashlib.sha256(photo.read_bytes()).hexdigest() in text
    assert "South Street" in text
    assert str(tmp_path.parent) not in text


def test_a_report_never_replaces_another_file(locator, placed, tmp_path):
    (page := tmp_path / "mine.html").write_text("mine")
    with pytest.raises(streetloc.InputError, match="exists"):
        streetloc.verify(locator, placed[0], placed[1], report=page)
    assert page.read_text() == "mine"


def test_a_video_lists_every_frame_and_illustrates_some(locator, placed, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_ILLUSTRATED", 2)
    video, page = tmp_path / "walk.mp4", tmp_path / "walk.html"
    with av.open(video, "w") as file:
        stream = file.add_stream("mpeg4", 1, width=640, height=480, bit_rate=4_000_000)
        for frame in [*(av.VideoFrame.from_image(Image.open(placed[0])) for _ in range(3)), None]:
            file.mux(stream.encode(frame))
    found = streetloc.verify(locator, video, placed[1], together=True, report=page)
    assert [answer.verdict for answer in found] == ["confirmed"] * 3
    assert re.findall(r'id="photo-(\d)"', page.read_text()) == ["1", "3"]
    assert page.read_text().count(hashlib.sha256(video.read_bytes()).hexdigest()) == 1


def test_csv_ends_with_the_verdict(locator, placed):
    from streetloc.query.formats import as_csv

    [row] = csv.DictReader(io.StringIO("".join(as_csv(streetloc.verify(locator, *placed)))))
    assert (row["street"], row["verdict"]) == ("South Street", "confirmed")
