import json
import shutil

import cv2
import numpy as np
import pytest

import streetloc
from streetloc import InputError, StoreError, build, info
from streetloc.geodesy import distance_m
from streetloc.index_build.index import read_index
from streetloc.pipeline import worker

both_searches = pytest.mark.parametrize("quick", ["pooled", "votes"], indirect=True)


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that builds have extracted."""
    names, load_views = [], worker.load_views

    def noting(picture, *arguments):
        names.append(picture.path.stem)
        return load_views(picture, *arguments)

    monkeypatch.setattr(worker, "load_views", noting)
    return names


@both_searches
@pytest.mark.parametrize("count", [1, 2, 15])
def test_any_number_of_images_is_found(street, folder, quick, count):
    summary = build(folder, street.table(range(count)), recipe=quick)
    assert (summary.indexed, summary.total_views, summary.skipped) == (count, count, [])
    assert street.finds(folder, range(count)) == list(range(count))


def test_the_default_recipe_grows_from_one_photo_to_a_mix_with_a_blank_and_a_panorama(street, folder):
    build(folder, street.table([0]))
    assert street.finds(folder, [0]) == [0]
    street.paint(2, panorama=True)
    cv2.imwrite(str(street.path(3)), np.zeros((252, 336, 3), np.uint8))
    summary = build(folder, street.table(range(4)))
    assert (summary.indexed, summary.unchanged, summary.total_views) == (3, 1, 12)
    assert street.finds(folder, range(3)) == [0, 1, 2]


@both_searches
def test_featureless_images_do_no_harm(street, folder, quick):
    table = street.table(range(12))
    for number in range(8):
        cv2.imwrite(str(street.path(number)), np.full((252, 336, 3), 30 * number, np.uint8))
    assert build(folder, table, recipe=quick).indexed == 12
    assert streetloc.Locator(folder).locate(street.path(0)).status == "no_match"
    assert street.finds(folder, range(8, 12)) == [8, 9, 10, 11]


def test_cropped_panoramas_of_a_forest_are_found(shared_data, folder):
    panoramas = sorted((shared_data / "cap-ferret").rglob("*.jpg"))[:90:30]
    assert build(folder, panoramas).total_views == 27
    found = streetloc.Locator(folder).locate(panoramas[1])
    [truth] = streetloc.inspect(panoramas[1])
    assert distance_m(found.lat, found.lon, truth.lat, truth.lon) < 5


def test_bad_files_are_skipped_and_the_rest_indexed(street, folder, quick):
    table = street.table(range(12))
    sound = street.path(1).read_bytes()
    street.path(1).write_bytes(sound[: len(sound) // 2])
    street.path(2).write_text("not an image")
    street.path(3).unlink()
    street.path(4).write_bytes(sound[: len(sound) // 2] + b"\xff\xd9")
    summary = build(folder, table, recipe=quick)
    assert sorted(problem.path.stem for problem in summary.skipped) == ["1", "2", "3", "4"]
    assert summary.indexed == summary.total_images == 8


def test_a_panorama_that_fails_does_not_thin_its_neighbour(street, folder, quick):
    for number in range(2):
        street.paint(number, panorama=True)
    street.path(0).write_bytes(street.path(0).read_bytes()[:9000] + b"\xff\xd9")
    table = street.table(range(2), captured_at={0: "2025-01-01", 1: "2020-01-01"})
    summary = build(folder, table, recipe=quick, spacing_m=50)
    assert (summary.indexed, summary.thinned, len(summary.skipped)) == (1, 0, 1)


def test_new_panoramas_are_thinned_against_the_indexed_ones_at_the_stored_spacing(street, folder, quick):
    for number in (0, 1, 3):
        street.paint(number, panorama=True)
    build(folder, street.table([0]), recipe=quick, spacing_m=50)
    summary = build(folder, street.table([1, 3]))
    assert (summary.indexed, summary.thinned, summary.total_images) == (1, 1, 2)


def test_indexing_nothing_is_an_error(street, folder, quick):
    street.folder.mkdir()
    with pytest.raises(InputError, match=r"nothing to index.*holds no JPEG"):
        build(folder, street.folder, recipe=quick)
    street.paint(0)
    with pytest.raises(InputError, match=r"nothing to index.*no GPS position"):
        build(folder, street.folder, recipe=quick)
    assert build(folder, street.table([0]), recipe=quick).indexed == 1


def test_a_missing_source_leaves_no_folder(street, folder):
    with pytest.raises(InputError, match="no such file"):
        build(folder, street.folder)
    assert not folder.exists()


@pytest.mark.parametrize("name", ["holiday.jpg", "manifest.json"])
def test_a_folder_of_other_files_is_left_alone(street, folder, quick, name):
    folder.mkdir()
    (folder / name).write_text('{"name": "mine"}')
    for index in (folder, folder / name):
        with pytest.raises(StoreError):
            build(index, street.table([0]), recipe=quick)
    assert [path.name for path in folder.iterdir()] == [name]


def test_shards_outlive_a_missing_manifest(street, folder, quick, contents):
    build(folder, street.table(range(7)), recipe=quick)
    (folder / "manifest.json").unlink()
    before = contents(folder)
    with pytest.raises(StoreError, match="is missing"):
        build(folder, street.table(range(7)), recipe=quick)
    assert contents(folder) == before


def test_another_recipe_is_refused_but_other_query_settings_are_not(street, folder, quick, decoded):
    table = street.table(range(3))
    build(folder, table, recipe=quick)
    with pytest.raises(StoreError, match=r"another recipe \(quick\).*--refit"):
        build(folder, table, recipe="orb")
    quick.write_text(quick.read_text() + "\nverify = {grid = 3}")
    build(folder, table, recipe=quick)
    assert read_index(folder).recipe.verify.grid == 3
    assert len(decoded) == 3


def test_a_moved_index_answers_without_its_sources(street, folder, quick, tmp_path):
    build(folder, street.table(range(8)), recipe=quick)
    photo = shutil.copy(street.path(5), tmp_path)
    shutil.rmtree(street.folder)
    moved = folder.rename(tmp_path / "moved")
    assert streetloc.Locator(moved).locate(photo).candidates[0].id == "pic5"


@pytest.mark.parametrize("count", [3, 8])
def test_moved_sources_and_new_tags_update_the_records_alone(street, folder, quick, decoded, count):
    build(folder, street.table(range(count)), recipe=quick)
    street.folder = street.folder.rename(street.folder.with_name("elsewhere"))
    summary = build(folder, street.table(range(count + 1), credit={1: "Ada"}))
    assert (summary.updated, summary.indexed, len(decoded)) == (count, 1, count + 1)
    best = street.answers(folder, [1])[0][0]
    assert (best.path, best.credit) == (str(street.path(1)), "Ada")


@both_searches
@pytest.mark.parametrize("count", [3, 8])
def test_a_changed_image_replaces_the_old_one(street, folder, quick, decoded, count):
    table = street.table(range(count))
    build(folder, table, recipe=quick)
    street.paint(1, seed=99)
    summary = build(folder, table)
    assert (summary.indexed, summary.unchanged, summary.total_images) == (1, count - 1, count)
    assert decoded[count:] == ["1"]
    assert street.finds(folder, range(count)) == list(range(count))


def test_a_source_that_was_damaged_later_keeps_its_place(street, folder, quick, contents):
    table = street.table(range(3))
    build(folder, table, recipe=quick)
    before = contents(folder)
    street.path(1).write_bytes(street.path(1).read_bytes()[:5000] + b"\xff\xd9")
    assert len(build(folder, table).skipped) == 1
    assert contents(folder) == before


def test_copies_count_once_and_a_reused_id_displaces_nothing(street, folder, quick):
    build(folder, street.table(range(2)), recipe=quick)
    shutil.copy(street.path(0), street.path(2))
    summary = build(folder, street.table([0, 2, 9], id={9: "pic1"}))
    assert (summary.duplicates, [problem.reason for problem in summary.skipped]) == (1, ["repeated id"])
    assert street.finds(folder, [0, 1]) == [0, 1]


@both_searches
def test_growth_freezes_the_fit_and_extracts_each_image_once(street, folder, quick, decoded):
    fits = []
    for count in (2, 4, 9, 12):
        build(folder, street.table(range(count)), recipe=quick)
        fits.append(read_index(folder).manifest.fit)
        assert info(folder).frozen == (count >= 6) != any(folder.glob("sample/*"))
    assert fits[0] != fits[1] != fits[2] == fits[3]
    assert sorted(map(int, decoded)) == street.finds(folder, range(12)) == list(range(12))


def test_an_index_grown_from_below_the_sample_size_equals_one_built_at_once(street, tmp_path, quick):
    build(tmp_path / "grown", street.table(range(3)), recipe=quick)
    for name in ("grown", "whole"):
        build(tmp_path / name, street.table(range(14)), recipe=quick)
    assert street.answers(tmp_path / "grown", range(14)) == street.answers(tmp_path / "whole", range(14))


@both_searches
def test_repeated_builds_leave_no_run_of_small_shards(street, folder, quick, monkeypatch):
    monkeypatch.setattr("streetloc.pipeline.writer.SHARD_VIEWS", 8)
    for count in range(6, 16):
        build(folder, street.table(range(count)), recipe=quick)
    assert [shard.views for shard in read_index(folder).manifest.shards] == [6, 4, 4, 1]
    assert len(list(folder.glob("shards/views-*"))) == 4
    assert street.finds(folder, range(15)) == list(range(15))


def test_reopening_loads_only_what_a_commit_changed(street, folder, quick, monkeypatch):
    monkeypatch.setattr("streetloc.index_build.scan.PART_SHARDS", 2)
    build(folder, street.table(range(10)), recipe=quick)
    old = read_index(folder)
    build(folder, street.table(range(14)))
    new, fresh = read_index(folder, old), read_index(folder)
    assert new.shards[:3] == old.shards
    assert [part in old.lists.parts.values() for part in new.lists.parts.values()] == [True, False]
    vectors = new.encoder.retriever.codebook.decode(new.shards[-1].read("pooled"))
    assert new.lists.search(vectors, 1)[1].ravel().tolist() == [10, 11, 12, 13]
    np.testing.assert_equal(new.lists.search(vectors, 20), fresh.lists.search(vectors, 20))
    assert old.lists.search(vectors, 20)[1].max() == 9


def test_growth_past_twice_the_fitted_size_is_reported_until_a_refit(street, folder, quick, run):
    assert not build(folder, street.table(range(7)), recipe=quick).outgrown
    assert not build(folder, street.table(range(14))).outgrown
    result = run("build", folder, street.table(range(15)), "--format", "json")
    assert json.loads(result.stdout)["outgrown"]
    assert "--refit" in result.stderr
    assert info(folder).outgrown
    assert not build(folder, street.table(range(15)), refit=True).outgrown


def test_the_old_index_answers_until_a_resumed_refit_replaces_it(
    street, folder, quick, interrupted, decoded, contents, tmp_path
):
    build(folder, street.table(range(30, 33)), recipe=quick)
    table = street.table(range(16))
    interrupted("Indexing", 9, folder, table, refit=True, shrink=True)
    assert street.finds(folder, [31]) == [31]
    build(folder, street.table([33], "more"))
    assert (info(folder).images, info(folder).unfinished_refit) == (4, True)
    decoded.clear()
    build(folder, table, refit=True, shrink=True)
    assert len(decoded) == 2
    build(tmp_path / "fresh", table, recipe=quick)
    assert contents(folder) == contents(tmp_path / "fresh")


def test_a_resumed_refit_keeps_only_what_its_sources_now_hold(street, folder, quick, interrupted):
    build(folder, street.table(range(2)), recipe=quick)
    interrupted("Indexing", 9, folder, street.table(range(16)), refit=True)
    with pytest.raises(InputError, match="9 of the index's 14 images"):
        build(folder, street.table(range(5)), refit=True)
    assert build(folder, street.table(range(5)), refit=True, shrink=True).total_images == 5


@pytest.mark.parametrize("fault", ["missing", "not an image", "cut short", "forgotten"])
def test_a_refit_drops_an_image_only_when_told_to(street, folder, quick, contents, fault):
    build(folder, street.table(range(8)), recipe=quick)
    before, table = contents(folder), street.table([n for n in range(12) if (n, fault) != (3, "forgotten")])
    if fault == "missing":
        street.path(3).unlink()
    elif fault != "forgotten":
        kept = 5000 if fault == "cut short" else 0
        street.path(3).write_bytes(street.path(3).read_bytes()[:kept] + b"\xff\xd9")
    for _ in range(2):
        with pytest.raises(InputError, match=r"1 of the index's \d+ images.*3\.jpg.*--shrink"):
            build(folder, table, refit=True)
        assert before.items() <= contents(folder).items()
    assert build(folder, table, refit=True, shrink=True).total_images == 11


def test_a_refit_needs_no_leave_for_moved_changed_or_thinned_images(street, folder, quick):
    for number in (0, 1):
        street.paint(number, panorama=True)
    build(folder, street.table(range(4)), recipe=quick)
    street.folder = street.folder.rename(street.folder.with_name("elsewhere"))
    street.paint(3, seed=99)
    summary = build(folder, street.table(range(4)), refit=True, spacing_m=50)
    assert (summary.indexed, summary.thinned) == (3, 1)


@pytest.mark.parametrize(("first", "then", "kept"), [(0, 50, 2), (50, None, 4)])
def test_a_resumed_refit_thins_as_a_new_one_would(street, folder, quick, interrupted, first, then, kept):
    for number in range(4):
        street.paint(number, panorama=True)
    table = street.table(range(4))
    build(folder, table, recipe=quick)
    interrupted("Indexing", 2 if first == 0 else 0, folder, table, refit=True, spacing_m=first)
    assert build(folder, table, refit=True, spacing_m=then).total_images == kept
    assert info(folder).spacing_m == (then or 10)


def test_a_refit_with_nothing_to_index_loses_nothing(street, folder, quick, contents, tmp_path):
    build(folder, street.table(range(3)), recipe=quick)
    before = contents(folder)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="nothing to index"):
        build(folder, tmp_path / "empty", refit=True, shrink=True)
    assert contents(folder) == before


def test_a_second_writer_is_refused_and_readers_answer_during_a_write(street, folder, quick, during, run):
    build(folder, street.table(range(3)), recipe=quick)
    early, seen = streetloc.Locator(folder), []

    def meanwhile():
        seen.extend([run("remove", folder, "pic0"), street.finds(folder, range(3))])

    build(folder, street.table(range(16)), progress=during("Indexing", 5, meanwhile))
    assert (seen[0].returncode, seen[0].stderr) == (
        1,
        f"error: {folder}: another process is writing to this index\n",
    )
    assert seen[1] == [0, 1, 2]
    assert not early.index.shards[0].path.exists()
    assert early.locate(street.path(2)).candidates[0].id == "pic2"


def test_a_newer_format_is_refused_by_everything(street, folder, quick, contents):
    table = street.table([0])
    build(folder, table, recipe=quick)
    (folder / "manifest.json").write_text('{"format": 99}')
    before = contents(folder)
    for use in (info, streetloc.check, streetloc.repair, streetloc.Locator):
        with pytest.raises(StoreError, match="format 99 is newer"):
            use(folder)
    with pytest.raises(StoreError, match="format 99 is newer"):
        build(folder, table, refit=True)
    assert contents(folder) == before


def test_help_and_info_import_nothing_heavy(street, folder, quick, run):
    build(folder, street.table([0]), recipe=quick)
    for arguments in (["--help"], ["info", folder]):
        result = run(*arguments, PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
        assert result.returncode == 0
        assert "typer" in imported
        assert not imported & {"numpy", "torch", "faiss", "openvino", "cv2", "ray", "PIL"}
