import io

import numpy as np
from PIL import Image

from streetloc.web import limits


def test_a_source_is_given_whole_and_only_at_the_address_in_an_answer(client, photo):
    [evidence] = client.post("/api/explain?top=1", files=photo).json()["evidence"]
    served = Image.open(io.BytesIO(client.get(f"/api/{evidence['source']}").content))
    assert np.abs(np.asarray(served, int) - Image.open(evidence["candidate"]["path"])).mean() < 2
    _, number, fingerprint = evidence["source"].split("/")
    for wrong in (
        f"{int(number) + 1}/{fingerprint}",
        f"-1/{fingerprint}",
        f"999/{fingerprint}",
        f"{number}/0",
    ):
        assert client.get(f"/api/source/{wrong}").status_code == 404


def test_a_photo_comes_back_upright_without_its_tags_and_within_the_limit(client, monkeypatch):
    content, tags = io.BytesIO(), Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (1600, 1200)).save(content, "JPEG", exif=tags)

    def shown():
        return Image.open(
            io.BytesIO(client.post("/api/original", files={"photo": content.getvalue()}).content)
        )

    assert (shown().size, dict(shown().getexif())) == ((1200, 1600), {})
    monkeypatch.setattr(limits, "MAX_SHOWN_PIXELS", 480_000)
    assert shown().size == (600, 800)
    assert client.post("/api/original", files={"photo": b"text"}).status_code == 422
