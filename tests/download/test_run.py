import csv

import pytest
from filelock import FileLock

from streetloc.download import client
from streetloc.errors import DownloadError, InputError
from streetloc.preprocessing.sparsify import sparsify
from streetloc.sources.scan import scan

both_services = pytest.mark.parametrize("service", ["panoramax", "mapillary"])


def ids(report):
    with report.table.open(encoding="utf-8-sig", newline="") as table:
        return sorted(row["id"] for row in csv.DictReader(table))


def street(world, count=4):
    for number in range(count):
        world.add(f"{number:02}", 15 * number)


@both_services
def test_thinned_pictures_are_never_transferred_and_a_build_drops_no_more(world, service):
    for metre in range(0, 40, 4):
        world.add(f"{metre:02}", metre, year=2024 if metre == 4 else 2020)
    report = world.download(service=service)
    assert world.transferred() == ids(report) == ["04", "16", "28"]
    assert (report.found, report.downloaded, report.thinned, report.failures) == (10, 3, 7, ())
    assert sparsify(list(scan([report.table])), 10, None).all()


@both_services
def test_every_column_reaches_the_records(world, service):
    position = world.add(
        "-a1", 0, heading=212, author='=Zoé "Z", fille', stac={"pers:pitch": -3, "pers:roll": 2}
    )
    world.add("1234567890123456789", 50, pano=False, heading=None)
    report = world.download(service=service)
    panorama, flat = sorted(scan([report.table]), key=lambda record: record.id)
    assert (panorama.id, flat.id) == ("-a1", "1234567890123456789")
    assert (panorama.lat, panorama.lon, panorama.heading_deg) == (*position, 212)
    assert panorama.captured_at.startswith("2024-06-01T12:00:00")
    assert panorama.credit == f'=Zoé "Z", fille on {service.title()}'
    assert panorama.licence == {"panoramax": "etalab-2.0", "mapillary": "CC-BY-SA-4.0"}[service]
    pose = panorama.picture.sphere.pitch_deg, panorama.picture.sphere.roll_deg
    assert pose == {"panoramax": (-3, 2), "mapillary": (0, 0)}[service]
    assert (flat.picture.sphere, flat.heading_deg) == (None, None), "2:1 pixels do not make a panorama"
    assert "'=Zoé" in report.table.read_text(encoding="utf-8")


@both_services
def test_full_searches_are_split_until_every_picture_is_listed(world, service):
    for number in range(2500):
        world.add(str(number), number % 50 * 3, number // 50 * 3)
    report = world.download(service=service, dry_run=True, spacing_m=0)
    assert (report.found, report.downloaded) == (2500, 2500)
    assert (world.transferred(), report.table.exists()) == ([], False)


def test_more_pictures_at_one_spot_than_a_search_lists_end_the_splitting(world):
    for number in range(2001):
        world.add(str(number), 0.3, 0.3)
    assert world.download().downloaded == 1


def test_hostile_ids_stay_inside_the_folder_and_apart(world):
    names = ["../../evil", "/etc/x", "C:\\x", "..", "aB", "Ab", "con", "a\nb", "x" * 200]
    for number, name in enumerate(names):
        world.add(name, 15 * number)
    assert ids(world.download()) == sorted(names)
    files = list(world.folder.parent.rglob("*.jpg"))
    assert {file.parent for file in files} == {world.folder / "images"}
    assert len({file.name.lower() for file in files}) == len(names)


def test_a_second_run_fetches_only_what_is_missing(world):
    street(world)
    world.download()
    (world.folder / "images/panoramax-02.jpg").unlink()
    world.log.clear()
    report = world.download()
    assert (world.transferred(), report.present, len(ids(report))) == (["02"], 3, 4)


def test_files_left_by_a_killed_run_are_used_if_they_are_whole(world):
    street(world)
    world.download().table.unlink()
    (world.folder / "images/panoramax-01.jpg").write_bytes(b"\xff\xd8\xff")
    world.log.clear()
    assert len(ids(world.download())) == 4
    assert world.transferred() == ["01"]


def test_ctrl_c_leaves_a_table_of_what_arrived(world):
    def interrupt(items, label, _total):
        for number, item in enumerate(items):
            if (label, number) == ("Downloading", 2):
                raise KeyboardInterrupt
            yield item

    street(world)
    with pytest.raises(KeyboardInterrupt):
        world.download(progress=interrupt)
    assert len(list(scan([world.folder / "images.csv"]))) == 2
    assert len(ids(world.download())) == 4


def test_a_second_service_is_thinned_against_the_first(world):
    world.add("a", 0)
    world.download()
    world.pictures.clear()
    world.add("1", 3, year=2025)
    world.add("2", 30)
    assert ids(world.download(service="mapillary")) == ["2", "a"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [((404, b""), "HTTP 404"), ((200, b"<html>"), "not a JPEG"), ((200, bytes(9000)), "over the limit")],
)
def test_a_failed_picture_is_counted_and_a_neighbour_takes_its_place(world, monkeypatch, answer, cause):
    monkeypatch.setattr(client, "MAX_ANSWER_BYTES", 8000)
    world.add("new", 0)
    world.add("old", 3, year=2019)
    world.faults["/files/new"] = [answer]
    report = world.download()
    (failure,) = report.failures
    assert failure.startswith("picture new: ")
    assert cause in failure
    assert [file.name for file in (world.folder / "images").iterdir()] == ["panoramax-old.jpg"]


def test_a_dead_host_is_given_up_and_costs_the_others_nothing(world):
    for number in range(60):
        world.add(f"dead{number}", number % 10 * 15, number // 10 * 15, host=world.url)
        world.add(f"live{number}", number % 10 * 15 + 1, number // 10 * 15, year=2025 if number % 2 else 2019)
        world.faults[f"/files/dead{number}"] = [(503, b"")] * 9
    report = world.download()
    assert ids(report) == sorted(f"live{number}" for number in range(60))
    assert len(report.failures) == 30
    assert len({name for name in world.transferred() if name.startswith("dead")}) < 15


@both_services
def test_an_unfinished_download_keeps_its_listing_and_a_finished_one_does_not(world, service):
    street(world)
    world.faults["/files/01"] = [(404, b"")]
    assert world.download(service=service).downloaded == 3
    world.add("new", 100)
    assert world.download(service=service).found == 4
    assert world.download(service=service).found == 5


def test_a_failed_search_is_counted_and_the_rest_of_the_area_is_taken(world):
    world.add("a", 0)
    search = world.panoramax
    world.panoramax = lambda path, query, headers: (
        search(path, query, headers) if query["bbox"].startswith("2.349") else (502, b"")
    )
    report = world.download((2.349, 48.849, 2.36, 48.852))
    assert (report.downloaded, len(report.failures)) == (1, 1)


def test_panoramas_only_leaves_out_flat_photos(world):
    world.add("flat", 0, pano=False)
    with pytest.raises(DownloadError, match="no usable panoramas"):
        world.download(panoramas_only=True)


def test_too_many_pictures_are_refused_before_any_transfer(world):
    street(world)
    with pytest.raises(InputError, match="4 pictures is over the limit of 3"):
        world.download(max_pictures=3)
    assert world.transferred() == []


def test_someone_else_s_table_is_left_alone(world):
    street(world)
    world.folder.mkdir()
    (world.folder / "images.csv").write_text("path,lat,lon\na.jpg,1,2\n")
    with pytest.raises(InputError, match="not as a download wrote it"):
        world.download()
    assert (world.folder / "images.csv").read_text() == "path,lat,lon\na.jpg,1,2\n"


def test_a_second_writer_is_refused(world):
    with FileLock(world.folder / ".download.lock"), pytest.raises(DownloadError, match="another process"):
        world.download()


def test_a_folder_that_cannot_be_made_is_named(world):
    world.folder.touch()
    with pytest.raises(DownloadError, match=r"cannot write to .*ma ville"):
        world.download()
