import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real imagery, which is not part of the repository."""
    if "STREETLOC_TEST_DATA" not in os.environ:
        pytest.skip("STREETLOC_TEST_DATA is not set")
    return Path(os.environ["STREETLOC_TEST_DATA"])
