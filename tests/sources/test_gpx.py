import pytest

from streetloc.errors import InputError

POINTS = [("10:00:00Z", 10, 179.9999), ("10:00:10Z", 10.0004, -179.9997), ("10:30:00Z", 10.01, -179.99)]


@pytest.fixture
def track(tmp_path):
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>2024-05-01T{time}</time></trkpt>' for time, lat, lon in POINTS
    )
    path = tmp_path / "walk.gpx"
    path.write_text(
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )
    return path


@pytest.mark.parametrize(
    ("clock", "tags", "options"),
    [
        ("12:00:05", {"OffsetTimeOriginal": "+02:00"}, {}),
        ("09:00:35", {}, {"clock_offset_s": -3570}),
        ("10:00:05", {"OffsetTimeOriginal": "+02:00"}, {"clock_offset_s": 0}),
    ],
)
def test_a_photo_lies_between_its_points_even_across_the_antimeridian(
    photo, read, track, clock, tags, options
):
    photo("a.jpg", exif={"DateTimeOriginal": f"2024:05:01 {clock}", **tags})
    (record,) = read(gpx=track, **options)
    assert (record.lat, record.lon) == pytest.approx((10.0002, -179.9999), abs=1e-8)


def test_a_tagged_photo_keeps_its_position(photo, read, track):
    photo("a.jpg", (51.5, 1), exif={"DateTimeOriginal": "2024:05:01 10:00:05"})
    assert read(gpx=track, clock_offset_s=0)[0].lat == 51.5


def test_a_table_can_give_the_times(table, track):
    assert table("file,time\na.jpg,2024-05-01T10:30:00Z\n", gpx=track)[0].lat == pytest.approx(10.01)


@pytest.mark.parametrize(
    ("time", "offset_s", "cause"),
    [
        ("2024:05:01 10:00:05", None, "--clock-offset"),
        ("2024:05:01 09:59:59", 0, "outside the track (2024-05-01T10:00:00Z to"),
        ("2024:05:01 10:15:00", 0, "1790 s gap"),
        ("0000:00:00 00:00:00", 0, "no time"),
    ],
)
def test_a_photo_is_not_placed_by_guessing(photo, read, track, time, offset_s, cause):
    photo("a.jpg", exif={"DateTimeOriginal": time})
    assert cause in read(gpx=track, clock_offset_s=offset_s)[0].detail


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<gpx><trk>", "line 1"),
        ('<gpx><trkpt lat="1" lon="2"/></gpx>', "no track points with a time"),
        ('<gpx><trkpt lat="north" lon="2"/></gpx>', "track point 1"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "Entities"),
    ],
)
def test_an_unusable_track_stops_the_scan(read, track, text, cause):
    track.write_text(text)
    with pytest.raises(InputError, match=cause):
        read(gpx=track)
