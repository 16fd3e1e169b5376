import shutil
from pathlib import Path

import pytest

import streetloc
from streetloc.index_build.manifest import FORMAT


@pytest.mark.parametrize("search", ["pooled", "votes"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_index_of_every_format_answers_and_can_be_changed(version, search, tmp_path):
    home = Path(__file__).parent / "stored" / f"format-{version}"
    index, photo = shutil.copytree(home / search, tmp_path / "index"), home / "view-of-002.jpg"
    assert streetloc.check(index).ok
    best = streetloc.Locator(index).locate(photo).candidates[0]
    assert best.path == "002.jpg"
    assert streetloc.remove(index, best.id).removed == 1
    assert "002.jpg" not in [found.path for found in streetloc.Locator(index).locate(photo).candidates]
