import base64
import hashlib

import pytest

from streetloc.web import limits


def test_a_video_is_located_as_from_python_and_so_are_its_frames(client, locator, video):
    expected = [
        found.to_dict() | {"photo": f"walk.mp4#t={second}.0"}
        for second, found in enumerate(locator.locate_together(video))
    ]
    files = {"photo": (video.name, video.read_bytes())}
    assert client.post("/api/together", files=files).json() == expected
    frames = [
        ("photo", (frame["name"], base64.b64decode(frame["image"].split(",")[1])))
        for frame in client.post("/api/frames", files=files).json()
    ]
    assert [own["location"] for own in client.post("/api/together/explain", files=frames).json()] == expected


def test_an_unreadable_photo_does_not_cost_the_others_their_verdicts(client, photo):
    files = [("photo", photo["photo"]), ("photo", ("bad.jpg", b"text")), ("photo", photo["photo"])]
    answers = client.post("/api/together/explain?at=South Street&top=1", files=files).json()
    assert [own["location"]["verdict"] for own in answers] == ["confirmed", "error", "confirmed"]


@pytest.mark.parametrize("route", ["together", "frames", "report?together=true"])
def test_a_video_that_is_too_long_or_is_none_is_refused(client, video, monkeypatch, route):
    monkeypatch.setattr(limits, "MAX_TOGETHER", 2)
    for content, words in (
        (video.read_bytes(), "at most 2"),
        (b"text", "not a readable video"),
        (b"", "empty"),
    ):
        # The name is that of a sound video, which must not be opened.
        refused = client.post(f"/api/{route}", files={"photo": (str(video), content)})
        assert refused.status_code == 422
        assert words in refused.json()["error"]


def test_a_report_hashes_the_upload_and_never_a_file_of_its_name(client, photo, video):
    files = [("photo", (str(video), b"")), ("photo", (f"{video}#t=1.0", photo["photo"][1]))]
    page = client.post("/api/report", files=files).text
    assert hashlib.sha256(photo["photo"][1]).hexdigest() in page
    assert hashlib.sha256(video.read_bytes()).hexdigest() not in page
