import time
from email.utils import formatdate

import pytest

from streetloc.errors import DownloadError, InputError

SEARCH = "/panoramax/search"


def test_server_errors_and_cut_answers_are_retried_after_ever_longer_waits(world, waits):
    world.add("a", 0)
    world.faults["/files/a"] = [(500, b""), (200, b"cut", {"Content-Length": 99}), (503, b"")]
    assert world.download().downloaded == 1
    assert waits == pytest.approx([1.125, 2.25, 4.5], rel=0.12)


@pytest.mark.parametrize(
    ("answer", "wait_s"),
    [
        (lambda: (429, b"", {"Retry-After": "90"}), 90),
        (lambda: (503, b"", {"Retry-After": formatdate(time.time() + 200, usegmt=True)}), 200),
        (lambda: (429, b""), 30),
        (lambda: (403, {"error": {"message": "Application request limit reached", "code": 4}}), 30),
    ],
)
def test_a_rate_limit_is_waited_out(world, waits, answer, wait_s):
    world.add("a", 0)
    world.faults[SEARCH] = [answer()]
    assert world.download().downloaded == 1
    assert waits[0] == pytest.approx(wait_s, rel=0.2)


def test_a_rate_limit_of_hours_ends_the_run_without_another_request(world):
    world.faults[SEARCH] = [(429, b"", {"Retry-After": "7200"})]
    with pytest.raises(DownloadError, match="pause of 120 minutes"):
        world.download()
    assert len(world.log) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((400, {"message": "Bad \x1b[2J box"}), "HTTP 400: Bad"),
        ((200, b"<html>"), "did not answer with JSON"),
        ((200, [1]), "did not answer as Panoramax does"),
        ((302, b"", {"Location": "file:///nowhere"}), "no web address"),
    ],
)
def test_a_refusal_is_one_line_and_is_not_retried(world, answer, cause):
    world.faults[SEARCH] = [answer]
    with pytest.raises(DownloadError, match=cause) as error:
        world.download()
    assert str(error.value).isprintable()
    assert len(world.log) == 1


def test_an_unreachable_server_is_named(world):
    world.servers[0].shutdown()
    world.servers[0].server_close()
    with pytest.raises(DownloadError, match=r"cannot reach 127\.0\.0\.1"):
        world.download()


@pytest.mark.parametrize("url", ["127.0.0.1/api", "file:///api", "http://"])
def test_an_address_that_is_not_http_is_refused(world, url):
    with pytest.raises(InputError, match="not an http"):
        world.download(panoramax_url=url)
