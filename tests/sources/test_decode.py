import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from streetloc.errors import InputError
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources import files
from streetloc.sources.decode import open_picture

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")

SUFFIXES = ["jpg", "png", "webp", "tif", "heic"]
UPRIGHT = np.array(
    [[[250, 0, 0], [0, 250, 0], [9, 9, 9]], [[0, 0, 250], [250, 250, 0], [200, 200, 200]]], np.uint8
)
UPRIGHT = UPRIGHT.repeat(32, 0).repeat(32, 1)
# EXIF defines each value by the sides of the scene that the stored first row and first column show.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: UPRIGHT[:, ::-1].swapaxes(0, 1),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: UPRIGHT[::-1].swapaxes(0, 1),
}


def pixels_of(path, min_pixels=10**9, data=None):
    return load_pixels(open_picture(path, data), min_pixels)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("orientation", STORED)
def test_orientation_is_applied_once(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(STORED[orientation]).save(path, exif=exif.tobytes())
    picture = open_picture(path)
    assert (picture.width, picture.height) == (96, 64)
    np.testing.assert_allclose(pixels_of(path)[16::32, 16::32], UPRIGHT[16::32, 16::32], atol=12)
    np.testing.assert_allclose(pixels_of(path, 48 * 32)[8::16, 8::16], UPRIGHT[16::32, 16::32], atol=12)


@pytest.mark.parametrize(
    ("name", "mode", "colour", "rgb"),
    [
        ("a.jpg", "CMYK", (255, 0, 0, 0), (0, 255, 255)),
        ("a.tif", "CMYK", (0, 255, 0, 0), (255, 0, 255)),
        ("a.jpg", "L", 90, (90, 90, 90)),
        ("a.png", "LA", (90, 255), (90, 90, 90)),
        ("a.png", "RGBA", (10, 20, 30, 255), (10, 20, 30)),
        ("a.png", "1", 1, (255, 255, 255)),
        ("a.png", "I;16", 100 * 257, (100, 100, 100)),
        ("a.tif", "I;16", 100 * 257, (100, 100, 100)),
        ("a.tif", "F", 0.4, (102, 102, 102)),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, name, mode, colour, rgb):
    Image.new(mode, (30, 20), colour).save(tmp_path / name)
    pixels = pixels_of(tmp_path / name, 150)
    assert (pixels.shape, pixels.dtype) == ((10, 15, 3), np.uint8)
    np.testing.assert_allclose(pixels[5, 5], rgb, atol=2)


@pytest.mark.parametrize(
    ("size", "min_pixels", "shape"),
    [
        ((1, 1), 100, (1, 1)),
        ((801, 601), 1, (76, 101)),
        ((800, 600), 120_000, (300, 400)),
        ((800, 600), 120_001, (600, 800)),
    ],
)
def test_size_is_reduced_but_never_below_the_minimum(photo, size, min_pixels, shape):
    assert pixels_of(photo("a.jpg", size=size), min_pixels).shape[:2] == shape


def test_a_hundred_megapixels_decode_at_an_eighth(tmp_path):
    Image.new("L", (12_000, 8_400), 77).save(tmp_path / "a.jpg")
    pixels = pixels_of(tmp_path / "a.jpg", 100_000)
    assert pixels.shape == (1050, 1500, 3)
    assert pixels[500, 500, 0] == 77


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_upload_decodes_like_its_file(photo, tmp_path, suffix):
    path = photo(f"a.{suffix}")
    np.testing.assert_array_equal(pixels_of(tmp_path / "upload", data=path.read_bytes()), pixels_of(path))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0.02, 0.7])
def test_truncation_is_found_from_the_header(photo, suffix, kept):
    path = photo(f"a.{suffix}", size=(96, 64))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*truncated"):
        open_picture(path)


def test_a_hole_in_a_jpeg_is_an_error_not_grey_pixels(photo):
    path = photo("a.jpg", size=(200, 150))
    path.write_bytes(path.read_bytes()[:3000] + b"\xff\xd9")
    with pytest.raises(InputError, match="damaged"):
        pixels_of(path)


def test_harmless_flaws_in_a_jpeg_change_nothing(photo):
    path = photo("a.jpg")
    data = path.read_bytes()
    for flawed in (data + b"a motion photo's clip", data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)):
        np.testing.assert_allclose(pixels_of(path, data=flawed), pixels_of(path), atol=1)


@pytest.mark.parametrize(
    ("data", "cause"), [(None, "no such file"), (b"", "empty"), (b"<html>", "not a JPEG")]
)
def test_bad_files_name_their_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        open_picture(tmp_path / "a.jpg", data)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="not a file"):
        open_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(photo, side):
    path = photo("a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(InputError, match="250,000,000 pixels"):
        open_picture(path, data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_too_many_bytes_are_refused(photo, monkeypatch):
    monkeypatch.setattr(files, "MAX_IMAGE_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        open_picture(photo("a.jpg"))


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_damaged_bytes_give_pixels_or_one_line(tmp_path, form):
    file, exif = io.BytesIO(), Image.Exif()
    exif.update({274: 6, 271: "Acme", 34853: {1: "N", 2: (1.0, 2.0, 3.0), 3: "E", 4: (4.0, 5.0, 6.0)}})
    Image.fromarray(UPRIGHT).save(file, form, exif=exif.tobytes())

    @settings(derandomize=True, max_examples=60, deadline=None, database=None)
    @given(st.dictionaries(st.integers(0, min(file.tell() - 1, 400)), st.integers(0, 255), max_size=4))
    def check(changes):
        data = bytes(changes.get(place, byte) for place, byte in enumerate(file.getvalue()))
        try:
            outcome = pixels_of(tmp_path / "a", 100, data).shape[2] == 3
        except InputError as error:
            outcome = "\n" not in str(error)
        assert outcome

    check()


def test_decoding_imports_nothing_heavy():
    code = "import sys, streetloc.preprocessing.stitching; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pyproj", "pyarrow", "pydantic", "scipy", "rtree", "faiss", "cv2"} & set(loaded.split())


def test_real_orientations_show_one_scene(shared_data):
    scenes = [pixels_of(path, 1) for path in sorted((shared_data / "camera-files").glob("orientation-*"))]
    assert len(scenes) == 5
    assert all(np.abs(scene - scenes[0].astype(int)).mean() < 3 for scene in scenes)


def test_real_files_decode_to_their_stated_shape(shared_data):
    for path in (shared_data / "camera-files").iterdir():
        if path.suffix != ".csv":
            picture = open_picture(path)
            height, width, _ = load_pixels(picture, 50_000).shape
            assert width / height == pytest.approx(picture.width / picture.height, rel=0.01)
