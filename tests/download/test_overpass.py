import socket
from pathlib import Path

import osmnx
import pytest

from streetloc.preprocessing.roads import read_roads

INTERPRETER = "/overpass/interpreter"


@pytest.fixture
def flyover(world):
    world.add_way([(0, -50), (0, 50)])
    world.add_way([(-50, 0), (50, 0)], bridge="yes", layer="2")
    world.add("above", 4, 0)
    world.add("below", 0, 4)
    return world


def test_fetched_roads_keep_a_bridge_apart_and_leave_no_trace(flyover):
    before = dict(vars(osmnx.settings)), socket.getaddrinfo
    report = flyover.download(roads=True)
    assert report.downloaded == 2
    assert sorted(read_roads(report.roads).level) == [0, 2]
    assert (vars(osmnx.settings), socket.getaddrinfo) == before
    assert list(Path.cwd().iterdir()) == []


def test_a_second_area_adds_its_roads_and_a_repeat_asks_for_none(flyover):
    flyover.add_way([(3000, 0), (3050, 0)])
    flyover.add("far", 3000)
    flyover.download(roads=True)
    flyover.download((2.39, 48.849, 2.393, 48.852), roads=True)
    assert len(read_roads(flyover.download(roads=True).roads).level) == 3
    assert sum(path == INTERPRETER for path, _, _ in flyover.log) == 2


def test_a_busy_server_and_a_query_that_timed_out_are_tried_again(flyover):
    timed_out = {"elements": [], "remark": "runtime error: Query timed out"}
    flyover.faults[INTERPRETER] = [(429, b""), (504, b""), (200, timed_out)]
    report = flyover.download(roads=True)
    assert (report.downloaded, report.failures) == (2, ())


@pytest.mark.parametrize("answer", [(504, b""), (200, b"<html>")])
def test_pictures_arrive_even_when_the_roads_fail(flyover, answer):
    flyover.faults[INTERPRETER] = [answer] * 9
    report = flyover.download(roads=True)
    assert (report.downloaded, report.roads, report.failures[0][:6]) == (1, None, "roads:")


@pytest.mark.parametrize("ways", [[], [[(-300, 0), (-350, 0)]]], ids=["none", "just outside"])
def test_an_area_without_roads_is_no_failure(world, ways):
    world.add("a", 0)
    for way in ways:
        world.add_way(way)
    report = world.download(roads=True)
    assert (report.downloaded, report.roads, report.failures) == (1, None, ())


def test_no_band_around_the_earth_is_requested_at_the_antimeridian(world):
    world.add("a", -30, home=(-16.8, 180))
    (failure,) = world.download((179.999, -16.801, 180, -16.799), roads=True).failures
    assert "--no-roads" in failure
    assert not any(path == INTERPRETER for path, _, _ in world.log)
