import csv
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.TiffImagePlugin import IFDRational

from streetloc.sources.inspection import inspect
from streetloc.sources.record import Sphere
from streetloc.sources.xmp import read_xmp

HERE = (51.5, -0.125)
CROP = {
    "ProjectionType": "equirectangular",
    "FullPanoWidthPixels": 4000,
    "FullPanoHeightPixels": 2000,
    "CroppedAreaImageWidthPixels": 2000,
    "CroppedAreaImageHeightPixels": 500,
    "CroppedAreaLeftPixels": 400,
    "CroppedAreaTopPixels": 600,
    "PoseHeadingDegrees": 350.5,
    "PosePitchDegrees": -2,
    "PoseRollDegrees": 3,
}


def xmp(tags, *, elements=False, prefix="GPano"):
    start = f'<rdf:Description xmlns:{prefix}="http://ns.google.com/photos/1.0/panorama/"'
    if elements:
        return (start + ">" + "".join(f"<{prefix}:{k}>{v}</{prefix}:{k}>" for k, v in tags.items())).encode()
    return (start + "".join(f' {prefix}:{k}="{v}"' for k, v in tags.items()) + "/>").encode()


@pytest.mark.parametrize("name", ["a.JPG", "b c.png", "東京.WebP", "d.tiff", "e.HEIC", "f.avif", "g.mpo"])
def test_tags_are_read_from_every_format(photo, read, name):
    photo(
        name,
        (-33.8568, -70.65),
        gps={"GPSImgDirection": 271.5},
        exif={"DateTimeOriginal": "2024:03:04 10:11:12", "OffsetTimeOriginal": "-03:00"},
        main={"Artist": "Zoe"},
    )
    (record,) = read()
    assert (record.lat, record.lon, record.heading_deg) == pytest.approx((-33.8568, -70.65, 271.5))
    assert (record.captured_at, record.credit) == ("2024-03-04T10:11:12-03:00", "Zoe")


def test_credit_is_utf_8(photo, read):
    photo("a.jpg", HERE, main={"Artist": "Zoë 李".encode()})
    assert read()[0].credit == "Zoë 李"


def test_png_tags_behind_the_pixels_are_read(photo, read):
    path = photo("a.png", HERE)
    data = path.read_bytes()
    start = data.index(b"eXIf") - 4
    end = start + struct.unpack_from(">I", data, start)[0] + 12
    path.write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    assert read()[0].lat == 51.5


@pytest.mark.parametrize(
    ("position", "gps", "reason"),
    [
        ((0, 0), {}, "no position"),
        ((3e-7, -3e-7), {}, "no position"),
        (HERE, {"GPSLatitude": (IFDRational(0, 0),) * 3}, "no position"),
        (HERE, {"GPSLatitude": (200.0,) * 200}, "impossible coordinates"),
        ((200, 300), {}, "impossible coordinates"),
    ],
)
def test_a_receiver_without_a_fix_gives_no_position(photo, read, position, gps, reason):
    photo("a.jpg", position, gps=gps)
    (problem,) = read()
    assert (problem.reason, problem.picture.width) == (reason, 48)


def test_the_prime_meridian_is_a_position(photo, read):
    photo("a.jpg", (51.5, 0))
    assert read()[0].lon == 0


@pytest.mark.parametrize("form", [{}, {"elements": True}, {"prefix": "ns1"}])
def test_a_resized_crop_keeps_its_place_and_pose(photo, read, form):
    photo("a.jpg", HERE, size=(200, 50), gps={"GPSImgDirection": 10.0}, xmp=xmp(CROP, **form))
    (record,) = read()
    assert (record.picture.sphere, record.heading_deg) == (Sphere(0.1, 0.3, 0.5, 0.25, -2, 3), 350.5)


def test_crop_tags_of_another_shape_are_a_problem(photo, read):
    photo("a.jpg", HERE, size=(200, 100), xmp=xmp(CROP))
    assert read()[0].reason == "bad panorama tags"


@pytest.mark.parametrize(
    ("tags", "sphere"),
    [
        ({}, Sphere()),
        ({"main": {"Make": "samsung", "Model": "SM-G991B"}}, None),
        ({"main": {"Make": "Canon", "Model": "Canon PowerShot ELPH 360 HS"}}, None),
        ({"main": {"Model": "Insta360 X4"}}, Sphere()),
        ({"exif": {"FocalLengthIn35mmFilm": 26}}, None),
        ({"main": {"Make": "RICOH", "Model": "RICOH THETA Z1"}}, Sphere()),
        ({"main": {"Make": "Google"}, "xmp": xmp({"ProjectionType": "equirectangular"})}, Sphere()),
        ({"xmp": xmp({"ProjectionType": "cylindrical"})}, None),
    ],
)
def test_tags_outrank_a_two_to_one_shape(photo, read, tags, sphere):
    photo("a.jpg", HERE, size=(64, 32), **tags)
    assert read()[0].picture.sphere == sphere


@pytest.mark.parametrize("tags", [{"ProjectionType": "equirectangular"}, CROP])
def test_a_view_exported_with_its_panoramas_tags_is_flat_and_has_no_heading(photo, read, tags):
    photo("a.jpg", HERE, gps={"GPSImgDirection": 10.0}, xmp=xmp(tags))
    (record,) = read()
    assert (record.picture.sphere, record.heading_deg) == (None, None)


def test_a_heading_of_minus_one_is_none(photo, read):
    photo("a.jpg", HERE, gps={"GPSImgDirection": IFDRational(2**32 - 1, 1)})
    assert read()[0].heading_deg is None


@pytest.mark.parametrize(("date", "declination"), [("2020", -1.28), ("2025", 1.28)])
def test_a_magnetic_heading_turns_by_the_declination_of_its_date(photo, read, table, date, declination):
    # The first of the test values that NOAA publishes with each edition of the model, at 80° N, 0° E.
    tags = {
        "gps": {"GPSImgDirection": 90.0, "GPSImgDirectionRef": "M"},
        "exif": {"DateTimeOriginal": f"{date}:01:01 12:00:00"},
    }
    photo("flat.jpg", (80, 0), **tags)
    photo(
        "copied.jpg",
        (80, 0),
        size=(64, 32),
        xmp=xmp({"ProjectionType": "equirectangular", "PoseHeadingDegrees": 90}),
        **tags,
    )
    rows = table(
        f"path,lat,lon,date,GPSImgDirection,GPSImgDirectionRef\na.jpg,80,0,{date}-01-01,90,Magnetic North"
    )
    headings = [record.heading_deg for record in read("flat.jpg", "copied.jpg") + rows]
    assert headings == pytest.approx([90 + declination] * 3, abs=0.05)


def position_xmp(lat, lon, **tags):
    tags = {"GPSLatitude": lat, "GPSLongitude": lon, **tags}
    return xmp(tags, elements=True, prefix="e").replace(
        b"ns.google.com/photos/1.0/panorama/", b"ns.adobe.com/exif/1.0/"
    )


@settings(max_examples=50, derandomize=True)
@given(st.integers(1, 89), st.integers(0, 59), st.integers(0, 59))
def test_both_forms_of_an_xmp_coordinate_agree(degrees, minutes, seconds):
    packet = position_xmp(f"{degrees},{minutes},{seconds}S", f"{degrees},{minutes + seconds / 60:.8f}E")
    angle = degrees + minutes / 60 + seconds / 3600
    assert read_xmp(packet).position == pytest.approx((-angle, angle))


def test_xmp_places_an_image_without_exif(photo, read):
    photo("a.jpg", xmp=position_xmp("51,30.0N", "0,7.5W", GPSImgDirection="2715/10"))
    (record,) = read()
    assert (record.lat, record.lon, record.heading_deg) == (*HERE, 271.5)


@pytest.mark.parametrize("name", ["a.xmp", "a.jpg.xmp", "a.XMP"])
def test_a_sidecar_corrects_the_images_tags_unless_it_has_no_position(photo, read, tmp_path, name):
    photo("a.jpg", (10, 20))
    for content, expected in (
        (position_xmp("51,30.0N", "0,7.5W"), HERE),
        (b"<x/>", (10, 20)),
        (b"", (10, 20)),
    ):
        (tmp_path / name).write_bytes(content)
        assert [(record.lat, record.lon) for record in read()] == [expected]


def test_real_files_agree_with_exiftool(shared_data):
    folder = shared_data / "camera-files"
    rows = list(csv.DictReader((folder / "exiftool.csv").read_text().splitlines()))
    assert len(rows) == 16
    for row, found in zip(rows, inspect([folder / row["SourceFile"] for row in rows]), strict=True):
        heading = row["PoseHeadingDegrees"] or row["GPSImgDirection"]
        expected = [float(row[name] or 0) or None for name in ("GPSLatitude", "GPSLongitude")]
        assert [found.lat, found.lon] == pytest.approx(expected, abs=1e-8)
        # This one's is magnetic, and was taken in Westphalia in 2010, where a compass pointed about 1° east.
        turn, tolerance = (1, 0.5) if row["SourceFile"] == "gps-heading.jpg" else (0, 1e-6)
        assert found.heading_deg == pytest.approx(float(heading) + turn if heading else None, abs=tolerance)
        assert found.kind == ("panorama" if row["ProjectionType"] else "flat")


def test_real_cropped_panoramas_span_35_degrees_each_way(shared_data, read):
    spheres = [record.picture.sphere for record in read(shared_data / "cap-ferret")]
    assert [(sphere.top * 180, sphere.height * 180) for sphere in spheres] == [
        pytest.approx((55, 70), abs=0.5)
    ] * 100
