import zlib

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


@pytest.fixture
def photo(tmp_path):
    """Write a small image, unlike any other, with the given tags."""

    def write(name, position=None, *, size=(48, 32), main=None, exif=None, gps=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        tags, gps = Image.Exif(), dict(gps or {})
        tags.update({Base[key]: value for key, value in (main or {}).items()})
        if position:
            for axis, value, letters in zip(("Latitude", "Longitude"), position, ("NS", "EW"), strict=True):
                minutes, seconds = divmod(round(abs(value) * 3600, 4), 60)
                gps = {
                    f"GPS{axis}": (*divmod(minutes, 60), seconds),
                    f"GPS{axis}Ref": letters[value < 0],
                } | gps
        if gps:
            tags[IFD.GPSInfo] = {GPS[key]: value for key, value in gps.items()}
        if exif:
            tags[IFD.Exif] = {Base[key]: value for key, value in exif.items()}
        pixels = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (*size[::-1], 3), np.uint8)
        Image.fromarray(pixels).save(path, exif=tags.tobytes(), **options)
        return path

    return write


@pytest.fixture
def read(tmp_path):
    """Scan sources under the test's folder."""
    from streetloc.sources.options import SourceOptions
    from streetloc.sources.scan import scan

    return lambda *names, **options: list(
        scan([tmp_path / name for name in names or [""]], SourceOptions(**options))
    )


@pytest.fixture
def table(tmp_path, photo, read):
    """Scan a table with the given text, beside the untagged photos a.jpg to f.jpg."""
    for letter in "abcdef":
        photo(f"{letter}.jpg")

    def scan_text(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read(name, **options)

    return scan_text
