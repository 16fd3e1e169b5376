import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from streetloc.errors import InputError
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources import pixels
from streetloc.sources.decode import open_picture


def untagged(path, image, **options):
    content = io.BytesIO()
    Image.fromarray(np.asarray(image)).save(content, "JPEG")
    return open_picture(path, content.getvalue(), **options)


def two_to_one(path):
    image = np.asarray(Image.open(path))
    top = (image.shape[0] - image.shape[1] // 2) // 2
    return image[top : top + image.shape[1] // 2]


def test_rendered_panoramas_and_cropped_photos_are_told_apart_without_tags(town, town_photos):
    assert all(untagged(path, Image.open(path)).sphere for path in town.panoramas.iterdir())
    assert sum(untagged(path, two_to_one(path)).sphere is None for path in town_photos) >= 5


def test_the_caller_has_the_last_word(town, town_photos):
    assert untagged(town_photos[0], two_to_one(town_photos[0]), panorama=True).sphere
    assert not open_picture(next(town.panoramas.iterdir()), panorama=False).sphere


def test_real_crops_are_flat_and_a_real_panorama_is_one_wherever_its_seam_lies(shared_data):
    photos = sorted((shared_data / "london" / "queries").iterdir())[::10]
    assert sum(untagged(path, two_to_one(path)).sphere is None for path in photos) >= 0.98 * len(photos) > 100
    path = shared_data / "camera-files" / "SPHERE.JPG"
    sphere = pixels.decode(path, 8)
    assert all(untagged(path, np.roll(sphere, shift, axis=1)).sphere for shift in range(0, 720, 60))


def test_two_fisheye_circles_are_refused_but_a_band_on_black_is_not(tmp_path):
    circles, band = Image.new("RGB", (256, 128)), Image.new("RGB", (256, 128))
    for left in (0, 128):
        ImageDraw.Draw(circles).ellipse((left, 0, left + 127, 127), "tan")
    band.paste("tan", (0, 39, 256, 89))
    assert untagged(tmp_path, band).sphere
    with pytest.raises(InputError, match="stitch"):
        untagged(tmp_path, circles)


@pytest.mark.parametrize(
    "error", [MemoryError(), cv2.error("(-4:Insufficient memory)"), OSError("out of memory when reading")]
)
def test_running_out_of_memory_is_one_images_failure(photo, monkeypatch, error):
    def fail(*_):
        raise error

    picture = open_picture(photo("a.png"))
    monkeypatch.setattr(pixels, "_reduced_rgb", fail)
    with pytest.raises(InputError, match=r"a\.png: there is not enough memory"):
        load_pixels(picture, 100)
