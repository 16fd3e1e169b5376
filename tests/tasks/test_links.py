import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import streetloc
from streetloc.sources.fingerprints import is_unchanged


@pytest.fixture
def index(town_photos, tmp_path):
    """An index of two photos of one name and a cube of six files, from a folder named `secret`."""
    secret = tmp_path / "secret"
    for number in range(2):
        (secret / str(number)).mkdir(parents=True)
        shutil.copy(town_photos[number], secret / str(number) / "a.jpg")
    (secret / "cube").mkdir()
    for face, photo in zip(("front", "right", "back", "left", "up", "down"), town_photos, strict=True):
        Image.open(photo).resize((128, 128)).save(secret / "cube" / f"{face}.jpg")
    (secret / "table.csv").write_text("path,lat,lon\n0/a.jpg,41,-35\n1/a.jpg,41.001,-35\ncube,41.002,-35\n")
    recipe = streetloc.load_recipe("orb")
    recipe = replace(recipe, filter=replace(recipe.filter, classifier=str(secret / "unused.safetensors")))
    assert streetloc.build(tmp_path / "index", secret / "table.csv", recipe=recipe).total_images == 3
    return tmp_path / "index"


def linked(index):
    opened = streetloc.Locator(index).index
    return [is_unchanged(opened.record(picture)) for picture in range(3)]


def test_moved_images_are_reported_and_found_again(run, index, town_photos, tmp_path):
    assert streetloc.check(index).note is None
    moved = (tmp_path / "secret").rename(tmp_path / "moved")
    done = run("check", index)
    assert done.returncode == 0
    assert "3 source images have moved" in done.stdout
    assert f"streetloc relink {index} FOLDER" in done.stdout
    streetloc.locate_with_report(streetloc.Locator(index), town_photos[0], tmp_path / "report.html")
    assert "streetloc relink" in (tmp_path / "report.html").read_text()

    partly = streetloc.relink(index, moved / "1")
    assert (partly.relinked, partly.missing) == (1, 2)
    assert streetloc.relink(index, moved) == streetloc.RelinkSummary(2, 1, 0, None)
    assert all(linked(index))
    assert streetloc.check(index).ok


def test_a_shared_copy_names_no_folder_and_answers_the_same(index, town_photos, tmp_path):
    copy = tmp_path / "copy"
    streetloc.share(index, copy)
    content = b"".join(file.read_bytes() for file in copy.rglob("*") if file.is_file())
    assert b"secret" not in content
    assert tmp_path.name.encode() not in content
    assert all(linked(index))
    ours, theirs = (streetloc.Locator(own).locate(town_photos[1], quick=True) for own in (index, copy))
    np.testing.assert_array_equal(*([(c.lat, c.score) for c in own.candidates] for own in (ours, theirs)))
    assert streetloc.relink(copy, tmp_path / "secret").relinked == 3
    with pytest.raises(streetloc.InputError, match="new folder"):
        streetloc.share(index, copy)
