import struct
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import streetloc
from streetloc.demo.light import NOON
from streetloc.demo.scene import Scene, panorama_rays
from streetloc.demo.town import Town
from streetloc.evidence.views import reference_view
from streetloc.geodesy import distance_m, move
from streetloc.index_build.shards import Shard
from streetloc.pipeline.plan import plan_build, refuse_to_shrink
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources import frame_store
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Problem, Record

RATE, SPEED_M_S = 10, 6


def east(time_s):
    return tuple(map(float, move(51.5, -0.125, [SPEED_M_S * time_s, 0])))


def write_video(path, frames, *, place=east, rate=RATE, rotation=0, **tags):
    """Write H.264 with a CAMM sample for each frame. `place` gives None where there is no fix."""
    with av.open(str(path), "w") as file:
        file.metadata.update(tags)
        stream = file.add_stream("libx264", rate, options={"g": "8", "crf": "18", "preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.set_display_rotation(rotation)
        track = file.add_data_stream("bin_data") if place else None
        for number, pixels in enumerate(frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
            if track:
                position = place(number / rate)
                packet = av.Packet(
                    struct.pack("<HHdidd7f", 0, 6, 0, 3 if position else 0, *position or (9, 9), *[0] * 7)
                )
                packet.stream, packet.time_base = track, Fraction(1, rate)
                packet.pts, packet.dts, packet.duration = number, number, 1
                file.mux(packet)
        file.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"gpmd", b"camm"))
    return path


@pytest.fixture(scope="module")
def frames():
    """Ten seconds of noise, blurred in two frames of three. The red level tells the frame's number."""
    rng, made = np.random.default_rng(0), []
    for number in range(10 * RATE):
        pixels = rng.integers(0, 256, (48, 64, 1), np.uint8).repeat(3, axis=2)
        pixels = cv2.blur(pixels, (5, 5)) if number % 3 else pixels
        pixels[:16, :16] = 2 * number
        made.append(pixels)
    return made


def write_gpx(path, seconds):
    points = (
        '<trkpt lat="{}" lon="{}"><time>2024-03-04T10:00:{:02}Z</time></trkpt>'.format(*east(s), s)
        for s in seconds
    )
    path.write_text(f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>")
    return path


def errors_m(records, late_s=0):
    return [float(distance_m(r.lat, r.lon, *east(r.picture.time_s + late_s))) for r in records]


def test_sharp_frames_are_picked_by_distance_and_face_along_the_track(tmp_path, read, frames):
    write_video(tmp_path / "drive.MP4", frames)
    records = read()
    assert len(records) == len({record.id for record in records}) == 12
    assert max(errors_m(records)) < 0.01
    assert {record.heading_deg for record in records} == {90}
    assert all(round(record.picture.time_s * RATE) % 3 == 0 for record in records)


def test_a_stop_gives_one_frame_and_no_heading(tmp_path, read, frames):
    write_video(tmp_path / "a.mp4", frames, place=lambda time_s: east(0.2 * np.sin(20 * time_s)))
    assert [record.heading_deg for record in read()] == [None]


def test_a_stretch_without_a_fix_is_skipped_and_named(tmp_path, read, frames):
    write_video(tmp_path / "a.mp4", frames, place=lambda time_s: None if 3 < time_s < 7 else east(time_s))
    problem, *records = read()
    assert problem.detail == "it has no position from 3 s to 7 s"
    assert len(records) == 8
    assert not any(3 < record.picture.time_s < 7 for record in records)


def test_a_frame_is_the_same_when_decoded_again(tmp_path, read, frames, monkeypatch):
    write_video(tmp_path / "a.mp4", frames)
    pictures = [record.picture for record in read()]
    with monkeypatch.context() as patch:
        patch.delattr(frame_store, "open_video")
        kept = [load_pixels(picture, 10**6) for picture in pictures]
    frame_store._kept.clear()
    for picture, pixels in zip(pictures, kept, strict=True):
        assert np.array_equal(load_pixels(picture, 10**6), pixels)
        assert pixels[4:12, 4:12].mean() == pytest.approx(2 * RATE * picture.time_s, abs=2.5)


def test_a_frames_name_opens_that_frame(tmp_path, read, frames):
    write_video(tmp_path / "a.mp4", frames, rate=30)
    for picture in (record.picture for record in read()):
        assert np.array_equal(
            load_pixels(open_picture(Path(picture.label)), 10**6), load_pixels(picture, 10**6)
        )
    with pytest.raises(streetloc.InputError, match="no frame at 60 s"):
        open_picture(tmp_path / "a.mp4#t=60")


def test_a_portrait_video_is_upright(tmp_path, read, frames):
    write_video(tmp_path / "a.mp4", frames[:5], rotation=-90)
    pixels = load_pixels(read()[0].picture, 10**6)
    assert pixels.shape == (64, 48, 3)
    assert pixels[:12, -12:].mean() < 15


@pytest.mark.parametrize(
    ("tags", "seconds", "options", "late_s"),
    [
        ({"creation_time": "2024-03-04T10:00:20Z"}, 50, {}, 20),
        ({"creation_time": "2024-03-04T12:00:20Z"}, 50, {"clock_offset_s": 7200}, 20),
        ({}, 11, {}, 0),
    ],
)
def test_a_gpx_track_places_a_video_by_its_start(tmp_path, read, frames, tags, seconds, options, late_s):
    write_video(tmp_path / "a.mp4", frames, place=None, **tags)
    records = read("a.mp4", gpx=write_gpx(tmp_path / "a.gpx", range(seconds)), **options)
    assert len(records) == 12
    assert max(errors_m(records, late_s)) < 0.01
    assert records[0].captured_at == f"2024-03-04T10:00:{late_s:02}+00:00"


@pytest.mark.parametrize(
    ("tags", "has_track", "cause"),
    [
        ({}, False, "--gpx"),
        ({}, True, "no start time"),
        ({"creation_time": "2024-03-04T12:00:00Z"}, True, "--clock-offset"),
    ],
)
def test_a_video_that_cannot_be_placed_says_why(tmp_path, read, frames, tags, has_track, cause):
    write_video(tmp_path / "a.mp4", frames[:5], place=None, **tags)
    (problem,) = read("a.mp4", gpx=write_gpx(tmp_path / "a.gpx", range(50)) if has_track else None)
    assert cause in problem.detail


def test_a_cut_file_or_a_playlist_is_one_problem(tmp_path, read, frames):
    whole = write_video(tmp_path / "c.mp4", frames[:5]).read_bytes()
    (tmp_path / "a.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile c.mp4\n")
    assert [type(item) for item in read()] == [Problem, Problem, Record]


def test_a_corrected_track_replaces_a_videos_frames_but_another_video_does_not(tmp_path, read, frames):
    def dropped(offered):
        plan = plan_build(offered, old, SimpleNamespace(removed_ids=[], removed_areas=[]), None)
        return {name for name, record in plan.revised.items() if record is None}

    write_video(tmp_path / "a.mp4", frames, place=None)
    gpx = write_gpx(tmp_path / "a.gpx", range(11))
    old = read("a.mp4", gpx=gpx)
    new = read("a.mp4", gpx=write_gpx(gpx, range(9)))
    assert dropped(new) == {record.id for record in old} - {record.id for record in new} != set()
    refuse_to_shrink(old, new)
    write_video(tmp_path / "a.mp4", frames[::-1], place=lambda time_s: east(time_s + 100))
    assert dropped(read("a.mp4")) == set()


def test_a_rendered_360_drive_is_indexed_located_and_shown(tmp_path):
    scene = Scene(Town.from_seed(0), NOON, 1)
    rays = panorama_rays(1024, 90)
    video = write_video(
        tmp_path / "drive.mp4",
        [scene.render((SPEED_M_S * second, 0, 2.4), rays).pixels for second in range(7)],
        rate=1,
    )
    streetloc.build(tmp_path / "index", video)
    photo = scene.render((25, -1, 1.6), Camera(640, 480, 65, 20, 8).rays()).pixels
    cv2.imwrite(str(tmp_path / "photo.jpg"), photo[..., ::-1])
    frame_store._kept.clear()
    locator = streetloc.Locator(tmp_path / "index")
    location = locator.locate(tmp_path / "photo.jpg")
    assert distance_m(location.lat, location.lon, *east(25 / SPEED_M_S)) < 10
    assert location.heading == pytest.approx(20, abs=15)
    record, camera = (
        Shard(next((tmp_path / "index" / "shards").glob("views-*"))).record(0),
        Camera(64, 48, 65),
    )
    assert record.picture.sphere
    assert reference_view(record, camera) is not None
    write_video(video, [scene.render((0, 0, 2.4), rays).pixels] * 7, rate=1)
    assert reference_view(record, camera) is None
