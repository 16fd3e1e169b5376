import json

import pytest

from streetloc import Locator, StoreError, build, check, remove, repair
from streetloc.index_build.manifest import read_manifest


def flip(path):
    content = bytearray(path.read_bytes())
    content[-len(content) // 10] ^= 1
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-20])


def delete(path):
    path.unlink()


@pytest.mark.parametrize(
    ("quick", "count", "pattern", "harm"),
    [
        ("pooled", 12, "shards/views-*", flip),
        ("pooled", 12, "shards/views-*", delete),
        ("votes", 12, "shards/views-*", truncate),
        ("pooled", 5, "shards/views-*", truncate),
        ("pooled", 5, "sample/*", flip),
        ("pooled", 5, "fit-*", delete),
        ("votes", 12, "fit-*", flip),
        ("votes", 12, "shards/cells-*", flip),
        ("pooled", 12, "roads-*", truncate),
    ],
    indirect=["quick"],
)
def test_following_the_remedy_restores_the_answers(street, folder, quick, count, pattern, harm):
    table, roads = street.table(range(count)), street.folder / "roads.geojson"
    roads.write_text(json.dumps({"type": "LineString", "coordinates": [[11, 48], [11.01, 48]]}))
    build(folder, table, recipe=quick, roads=roads)
    assert check(folder).ok
    before, victim = street.answers(folder, range(count)), min(folder.glob(pattern))
    harm(victim)
    report = check(folder)
    assert list(report.damaged) == [victim.relative_to(folder).as_posix()]
    assert f"streetloc repair {folder}" in report.remedy
    if step := repair(folder).next_step:
        assert step in report.remedy
        build(folder, table, roads=roads if "--roads" in step else None, refit="--refit" in step)
    assert check(folder).ok
    assert read_manifest(folder).roads
    after = street.answers(folder, range(count))
    assert [found[0] for found in after] == [found[0] for found in before]


@pytest.mark.parametrize(("pattern", "harm"), [("shards/*", truncate), ("shards/*", delete), ("fit-*", flip)])
def test_opening_a_damaged_index_points_to_check(street, folder, quick, pattern, harm):
    build(folder, street.table(range(7)), recipe=quick)
    harm(min(folder.glob(pattern)))
    with pytest.raises(StoreError, match="run `streetloc check`"):
        Locator(folder)


def test_damage_is_not_copied_into_a_new_shard(street, folder, quick):
    build(folder, street.table(range(3)), recipe=quick)
    flip(min(folder.glob("shards/*")))
    with pytest.raises(StoreError, match="is damaged"):
        remove(folder, "pic1")
    assert not check(folder).ok


def test_a_damaged_refit_is_dropped_and_the_live_index_kept(street, folder, quick, interrupted, contents):
    build(folder, street.table(range(30, 33)), recipe=quick)
    before = contents(folder)
    interrupted("Indexing", 5, folder, street.table(range(14)), refit=True, shrink=True)
    assert check(folder).ok
    truncate(folder / "draft.json")
    assert list(check(folder).damaged) == ["draft.json"]
    assert repair(folder).next_step is None
    assert contents(folder) == before


def test_check_sees_through_a_commit_that_sweeps_its_files(street, folder, quick):
    build(folder, street.table(range(3)), recipe=quick)

    def growing(items, *_):
        build(folder, street.table(range(8)))
        return items

    assert check(folder, progress=growing).ok


def test_the_commands_name_the_file_and_the_next_step(street, folder, quick, run):
    build(folder, street.table(range(7)), recipe=quick)
    victim = read_manifest(folder).shards[0].name
    delete(folder / victim)
    result = run("check", folder)
    assert (result.returncode, result.stdout.splitlines()[0]) == (1, f"{victim}: missing")
    assert f"streetloc build {folder} SOURCE" in run("repair", folder).stdout
    result = run("check", folder, "--format", "json")
    assert (result.returncode, json.loads(result.stdout)["ok"]) == (0, True)
