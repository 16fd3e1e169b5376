import csv
import shutil
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest

import streetloc


@contextmanager
def _serving(locator, **options):
    server = streetloc.Server(locator, port=0, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
            yield client
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="session")
def client(locator):
    """A client of the town's server."""
    with _serving(locator) as client:
        yield client


@pytest.fixture
def serve():
    """Start another server on loopback, and return its client."""
    with ExitStack() as stack:
        yield lambda locator, **options: stack.enter_context(_serving(locator, **options))


@pytest.fixture(scope="session")
def photo(town_photos):
    return {"photo": (town_photos[0].name, town_photos[0].read_bytes())}


@pytest.fixture(scope="session")
def marked(town_photos, tmp_path_factory):
    """An index of one flat photo, without roads, whose name and credit are markup."""
    folder = tmp_path_factory.mktemp("marked")
    source = folder / "<img src=x onerror=window.ran=1>.jpg"
    credit = "=1+1</small><script>window.ran=1</script><u>Ann & Bo</u>"
    shutil.copy(town_photos[0], source)
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "lat", "lon", "credit"], [source.name, 41, -35, credit]])
    streetloc.build(folder / "index", folder / "table.csv")
    return SimpleNamespace(locator=streetloc.Locator(folder / "index"), source=source, credit=credit)
