import os
import subprocess
import sys
from pathlib import Path

import pytest

import streetloc

# Each core has a test process, so idle threads that spin would only slow the other one.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real imagery, which is not part of the repository."""
    if "STREETLOC_TEST_DATA" not in os.environ:
        pytest.skip("STREETLOC_TEST_DATA is not set")
    return Path(os.environ["STREETLOC_TEST_DATA"])


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A rendered street of 16 panoramas and 6 photos. Tests must not change it."""
    from streetloc.demo.survey import write_town

    return write_town(tmp_path_factory.mktemp("town"), panoramas=16, photos=6, panorama_width=1280)


@pytest.fixture(scope="session")
def town_index(town, tmp_path_factory):
    """The town's index. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("index")
    streetloc.build(folder, town.panoramas, roads=town.roads)
    return folder


@pytest.fixture(scope="session")
def town_photos(town):
    return sorted((town.queries.parent / "photos").iterdir())


@pytest.fixture(scope="session")
def locator(town_index):
    return streetloc.Locator(town_index)


@pytest.fixture(scope="session")
def run():
    """Run the command line in a process of its own."""

    def run_command(*arguments, **environment):
        command = [sys.executable, "-m", "streetloc", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment, check=False
        )

    return run_command
