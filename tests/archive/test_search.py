import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import streetloc
from streetloc.archive import build
from streetloc.archive.space import Space, fit_space


@pytest.fixture(scope="module")
def archive(fields, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    assert streetloc.build_archive(folder, fields).images == 21
    return folder


def classes(result):
    return [Path(found.path).parent.name for found in result.candidates]


def test_the_command_finds_the_example_then_its_kind_and_reports_a_bad_file(archive, fields, run):
    example = fields / "orchard" / "tile_1_1.png"
    done = run("archive", "search", archive, example, "missing.png", "--top", 4, "--format", "json")
    good, bad = map(json.loads, done.stdout.splitlines())
    assert good["candidates"][0]["path"] == str(example)
    assert [Path(found["path"]).parent.name for found in good["candidates"]] == ["orchard"] * 4
    assert (done.returncode, bad["error"]) == (1, "missing.png: no such file")


def test_feedback_moves_the_ranking(archive, fields):
    opened, example = streetloc.Archive(archive), fields / "scrub" / "tile_0_0.png"
    for liked, disliked in (("furrows", "orchard"), ("orchard", "furrows")):
        more, less = ([fields / name / "tile_1_0.png"] for name in (liked, disliked))
        [result] = opened.search([example], top=21, more=more, less=less)
        assert classes(result).index(liked) < classes(result).index(disliked)
        assert str(less[0]) not in [found.path for found in result.candidates]


def test_evaluation_by_folders_and_by_a_table(archive, fields, tmp_path, run):
    scores = streetloc.evaluate_archive(archive)
    assert (scores.queries, scores.labels, scores.multi_label) == (21, 3, None)
    assert scores.anmrr < 0.1
    assert scores.precision_at[50] == pytest.approx(6 / 20)  # The query is not among its own answers.
    rows = [f"{path.relative_to(fields)},{path.parent.name};land\n" for path in fields.glob("*/*")]
    (tmp_path / "labels.csv").write_text("image,labels\n" + "".join(rows))
    done = run(
        "archive", "evaluate", archive, "--labels", tmp_path / "labels.csv", "--top", 20, "--format", "json"
    )
    assert json.loads(done.stdout)["multi_label"]["recall"] == pytest.approx((6 + 14 / 2) / 20)


@pytest.mark.parametrize("binary", [False, True])
def test_a_chain_of_look_alikes_shares_a_context(binary):
    random = np.random.default_rng(0)
    walks = np.cumsum(random.standard_normal((4, 160, 384)), axis=1)
    vectors = (walks[:, 60:] - walks[:, :-60]).reshape(400, -1) + 4 * random.standard_normal((400, 384))
    arrays = fit_space(vectors, binary=binary)
    space = Space(arrays)
    own = space.vectors(np.arange(400))
    plain, spread = (space.rank(query, 60)[1] for query in (np.hstack([own, 0 * own]), space.expand(own)))
    assert arrays["codes"][0].nbytes == (64 if binary else 1024)
    kinds = np.arange(400)[:, None] // 100
    assert np.mean(spread // 100 == kinds) > np.mean(plain // 100 == kinds) + 0.05


def test_a_broken_build_leaves_the_old_archive_and_resumes(archive, fields, tmp_path, monkeypatch):
    folder, images = (
        shutil.copytree(archive, tmp_path / "a"),
        shutil.copytree(fields / "scrub", tmp_path / "b"),
    )
    (images / "broken.png").write_text("not an image")
    monkeypatch.setattr(build, "PART_IMAGES", 4)

    def interrupt(items, *_):
        for number, item in enumerate(items):
            if number == 5:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        streetloc.build_archive(folder, images, shrink=True, progress=interrupt)
    assert streetloc.evaluate_archive(folder).images == 21
    loaded, load = [], build.load_item
    monkeypatch.setattr(build, "load_item", lambda *arguments: loaded.append(1) or load(*arguments))
    built = streetloc.build_archive(folder, images, binary=True, shrink=True)
    assert (built.images, [problem.reason for problem in built.skipped], len(loaded)) == (
        7,
        ["not an image"],
        4 + 1,  # The second part, and the failure in the first.
    )
    [result] = streetloc.Archive(folder).search([images / "tile_0_0.png"])
    assert result.candidates[0].path == str(images / "tile_0_0.png")


def test_a_build_drops_images_only_when_told_to(fields, tmp_path, run):
    drive, folder = shutil.copytree(fields / "scrub", tmp_path / "drive"), tmp_path / "archive"
    streetloc.build_archive(folder, [drive, fields / "orchard"])
    before = (folder / "archive.safetensors").read_bytes()
    (drive / "tile_0_0.png").write_text("damaged")
    with pytest.raises(streetloc.InputError, match=r"1 of the archive's 14 images .*tile_0_0.*--shrink"):
        streetloc.build_archive(folder, [drive, fields / "orchard"])
    drive.rename(tmp_path / "unmounted")
    drive.mkdir()
    with pytest.raises(streetloc.InputError, match="7 of the archive's 14 images"):
        streetloc.build_archive(folder, [drive, fields / "orchard", fields / "furrows"])
    assert (folder / "archive.safetensors").read_bytes() == before
    done = run("archive", "build", folder, drive, fields / "orchard", "--shrink", "--format", "json")
    assert json.loads(done.stdout)["images"] == 7


def test_a_tile_of_a_geotiff_is_found_by_its_id(tmp_path, write_raster):
    bands = np.random.default_rng(0).integers(0, 256, (3, 8, 24), np.uint8).repeat(8, 1).repeat(8, 2)
    path = write_raster(tmp_path / "ortho.tif", bands)
    assert streetloc.build_archive(tmp_path / "archive", path, tile_px=64).georeferenced == 3
    [result] = streetloc.Archive(tmp_path / "archive").search([f"{path}#xywh=64,0,64,64"], top=1)
    assert [(found.path, found.window) for found in result.candidates] == [(str(path), (64, 0, 64, 64))]
    assert streetloc.build_archive(tmp_path / "archive", path, tile_px=96).images == 2


def test_mistakes_are_refused(archive, fields, tmp_path):
    with pytest.raises(streetloc.StoreError, match="holds other files"):
        streetloc.build_archive(fields, fields / "scrub")
    with pytest.raises(streetloc.InputError, match="no usable image"):
        streetloc.build_archive(tmp_path / "new", tmp_path)
    with pytest.raises(streetloc.StoreError, match="no archive here"):
        streetloc.Archive(tmp_path)
    with pytest.raises(streetloc.StoreError, match="--cross-view"):
        list(streetloc.Archive(archive).locate_all(["a.jpg"]))
