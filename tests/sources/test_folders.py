import shutil

import pytest

from streetloc.errors import InputError
from streetloc.sources.files import fingerprint
from streetloc.sources.record import Record

HERE = (51.5, -0.125)


def outcomes(items):
    return [
        (item.picture.path.name, item.lat) if isinstance(item, Record) else (item.path.name, item.reason)
        for item in items
    ]


def test_clutter_is_passed_over_and_bad_files_are_named(photo, read, tmp_path):
    for name in ("b.jpg", "a/z.jpg", ".hidden/c.jpg", "@eaDir/c.jpg", "index/shards/c.jpg"):
        photo(name, HERE)
    for name in (
        "._b.jpg",
        "b.xmp",
        "b.jpg.json",
        "b.CR2",
        "notes.csv",
        "index/manifest.json",
        "c.jpg",
        "d.NEF",
    ):
        (tmp_path / name).write_text("clutter")
    assert outcomes(read()) == [
        ("b.jpg", 51.5),
        ("c.jpg", "not an image"),
        ("d.NEF", "unsupported format"),
        ("z.jpg", 51.5),
    ]


def test_links_are_followed_once(photo, read, tmp_path):
    photo("elsewhere/a.jpg", HERE)
    (tmp_path / "city").mkdir()
    for name, target in [
        ("link", "../elsewhere"),
        ("again", "../elsewhere"),
        ("loop", "."),
        ("x.jpg", "x.jpg"),
    ]:
        (tmp_path / "city" / name).symlink_to(target)
    assert outcomes(read("city")) == [("x.jpg", "unreadable file"), ("a.jpg", 51.5)]


def test_nesting_is_limited(photo, read):
    photo("d/" * 32 + "a.jpg", HERE)
    photo("d/" * 33 + "b.jpg", HERE)
    assert outcomes(read()) == [("a.jpg", 51.5), ("d", "unreadable folder")]


def test_identity_follows_content(photo, read, tmp_path):
    shutil.copy(photo("one/IMG_1.jpg", HERE), tmp_path / "moved.jpg")
    photo("two/IMG_1.jpg", HERE)
    moved, one, two = read()
    assert moved.id == one.id == one.fingerprint != two.id


def test_large_files_differ_by_their_last_byte(tmp_path):
    for end in "ab":
        (tmp_path / end).write_bytes(bytes(1_000_000) + end.encode())
    assert fingerprint([tmp_path / "a"]) != fingerprint([tmp_path / "b"])


def test_an_empty_folder_is_a_problem(read):
    assert read()[0].reason == "no images"


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "no such file"), ("t.ods", "as CSV"), ("t.gpx", "--gpx")]
)
def test_a_wrong_source_stops_the_scan(photo, read, tmp_path, name, cause):
    photo("a.jpg", HERE)
    (tmp_path / "t.ods").touch()
    (tmp_path / "t.gpx").touch()
    with pytest.raises(InputError, match=cause):
        read("a.jpg", name)


def test_a_folders_table_places_the_images_it_lists_there(photo, read, tmp_path):
    for name in ("city/sub/a.jpg", "city/b.jpg", "outside.jpg"):
        photo(name, HERE)
    (tmp_path / "city/list.csv").write_text("path,lat,lon\nsub/a.jpg,51.6,-0.1\n../outside.jpg,51.6,-0.1\n")
    (tmp_path / "city/stops.csv").write_text("name,lat,lon\nBank,51.51,-0.09\n")
    (tmp_path / "city/answers.csv").write_text("photo,lat,lon,confidence\nb.jpg,51.7,-0.1,0.9\n")
    assert outcomes(read("city")) == [("a.jpg", 51.6), ("b.jpg", 51.5)]


def test_rival_tables_in_a_folder_are_not_chosen_between(photo, read, tmp_path):
    photo("city/a.jpg", HERE)
    for name in ("new.csv", "old.csv"):
        (tmp_path / "city" / name).write_text("path,lat,lon\na.jpg,51.6,-0.1\n")
    assert outcomes(read("city")) == [("city", "several tables"), ("a.jpg", 51.5)]


def test_raw_msls_is_read_by_header(photo, read, tmp_path):
    photo("cph/database/images/-Ab_1.jpg", size=(64, 32))
    folder = tmp_path / "cph/database"
    (folder / "raw.csv").write_text(
        ",key,lon,lat,ca,captured_at,pano\n0,-Ab_1,12.56,55.69,88.5,2017-05-21,False\n"
    )
    (folder / "postprocessed.csv").write_text(
        ",key,easting,northing,night\n0,-Ab_1,346600.1,6174200.2,False\n"
    )
    (folder / "seq_info.csv").write_text(",key,sequence_key,frame_number\n0,-Ab_1,s,0\n")
    (record,) = read("cph")
    assert (record.id, record.lat, record.lon, record.heading_deg) == ("-Ab_1", 55.69, 12.56, 88.5)
    assert (record.captured_at, record.picture.sphere) == ("2017-05-21", None)
