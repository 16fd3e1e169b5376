import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base

import streetloc
from streetloc.sources.xmp import read_xmp
from streetloc.tasks.sidecars import gps_properties, with_properties
from streetloc.tasks.tagged_copies import tagged_copy

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmp:Rating="4" e:GPSLatitude="41,0.6N">
<e:GPSLongitude>35,0.0W</e:GPSLongitude><dc:subject><rdf:Bag><rdf:li>Café &amp; bar</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def exiftool(*files):
    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not installed")
    command = ["exiftool", "-json", "-n", "-G1", "-a", *map(str, files)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@settings(max_examples=50, derandomize=True)
@given(st.floats(1, 90) | st.floats(-90, -1), st.floats(-180, 180), st.sampled_from([b"", SIDECAR]))
def test_a_written_position_is_read_back(lat, lon, packet):
    facts = read_xmp(with_properties(packet, gps_properties(lat, lon, 12.3)))
    assert (*facts.position, facts.heading_deg) == pytest.approx((lat, lon, 12.3), abs=1e-7)


def test_a_bad_tag_is_measured_and_corrected_in_its_sidecar(locator, placed, tmp_path):
    photo, sidecar = Path(shutil.copy(placed[0], tmp_path / "a.jpg")), tmp_path / "a.xmp"
    sidecar.write_bytes(SIDECAR)
    [listed] = streetloc.geotag(locator, tmp_path)
    assert (listed.tag_lat, listed.tag_lon, listed.distance_m) == (41.01, -35, pytest.approx(1110, abs=20))
    assert streetloc.geotag(locator, photo, write=True, beyond_m=2000)[0].sidecar is None
    assert sidecar.read_bytes() == SIDECAR
    first, second = (streetloc.geotag(locator, photo, write=True)[0] for _ in range(2))
    assert (first.sidecar, second.distance_m) == (str(sidecar), 0)
    assert photo.read_bytes() == placed[0].read_bytes()
    [tags] = exiftool(sidecar)
    assert tags["XMP-exif:GPSLatitude"] == pytest.approx(first.lat, abs=1e-7)
    assert tags["XMP-exif:GPSLongitude"] == pytest.approx(first.lon, abs=1e-7)
    assert (tags["XMP-xmp:Rating"], tags["XMP-dc:Subject"]) == (4, "Café & bar")
    assert tags["XMP-streetloc:ReplacedGPSLatitude"] == "41,0.6N"


def test_nothing_of_the_users_is_replaced(locator, placed, tmp_path):
    for name in ("a.jpg", "a.jpeg", "b.jpg"):
        shutil.copy(placed[0], tmp_path / name)
    Image.new("RGB", (99, 99)).save(tmp_path / "blank.png")
    (tmp_path / "a.xmp").write_bytes(SIDECAR)
    (tmp_path / "b.jpg.xmp").write_text("<cut short")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    errors = [found.error for found in streetloc.geotag(locator, tmp_path, write=True, out=tmp_path)]
    assert "exists" in errors[0]
    assert "not well-formed" in errors[2]
    assert all(file.read_bytes() == content for file, content in before.items())
    assert {file.name for file in set(tmp_path.iterdir()) - set(before)} == {"a.jpg.xmp", "a.jpeg.xmp"}


def test_the_command_saves_copies_in_their_own_subfolders(run, town_index, placed, tmp_path):
    for name in ("in/1/a.jpg", "in/2/a.heic"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.open(placed[0]).save(tmp_path / name, quality=90)
    done = run("geotag", town_index, tmp_path / "in", "--out", tmp_path / "out")
    assert done.stdout.count("no tag; located at") == 2
    for tags in exiftool(tmp_path / "out/1/a.jpg", tmp_path / "out/2/a.heic.xmp"):
        lat = tags.get("Composite:GPSLatitude") or tags["XMP-exif:GPSLatitude"]
        assert lat == pytest.approx(placed[1][0], abs=2e-4)


def check_copies(originals, folder):
    copies = [folder / f"copy-{file.name}" for file in originals]
    for original, copy in zip(originals, copies, strict=True):
        copy.write_bytes(tagged_copy(original.read_bytes(), -33.8567844, 151.2152967, 271.5))
        with Image.open(original) as old, Image.open(copy) as new:
            np.testing.assert_array_equal(old, new)
    for old, new in zip(exiftool(*originals), exiftool(*copies), strict=True):
        position = [new[f"Composite:GPS{name}"] for name in ("Latitude", "Longitude")]
        assert position == pytest.approx([-33.8567844, 151.2152967], abs=1e-7)
        assert new["GPS:GPSImgDirection"] == 271.5
        assert "XMP-exif:GPSLatitude" not in new
        changed = {name for name in old if new.get(name) != old[name]}
        expected = ("GPS", "System:", "File", "Offset", "Start", "WebP_Flags", "Warning")
        assert not {name for name in changed if not any(word in name for word in expected)}
        assert new.get("ExifTool:Warning") in (None, old.get("ExifTool:Warning"))


def test_a_copy_keeps_its_pixels_and_other_tags(tmp_path):
    exif, image = Image.Exif(), Image.effect_noise((33, 21), 50).convert("RGB")
    exif[Base.Artist], exif[Base.Orientation] = "Someone", 6
    for suffix in ("jpg", "png", "webp", "tif"):
        image.save(tmp_path / f"bare.{suffix}")
        image.save(tmp_path / f"tagged.{suffix}", exif=exif, xmp=SIDECAR)
    check_copies(sorted(tmp_path.iterdir()), tmp_path)


def test_cameras_files_keep_their_maker_notes(shared_data, tmp_path):
    check_copies(sorted((shared_data / "camera-files").glob("*.[jJ][pP][gG]")), tmp_path)
