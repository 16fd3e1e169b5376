import json

import pytest

from streetloc import Circle, InputError, Locator, StoreError, build, check, info, remove, repair
from streetloc.index_build.index import read_index
from streetloc.index_build.shards import Shard


def traces(folder, name):
    """Return pieces of bytes that only the stored copies of one picture hold."""
    pieces = [f'"{name}"'.encode()]
    for shard in map(Shard, folder.glob("*/views-*")):
        for item in (item for item in shard.items() if item.record.id == name):
            pieces.append(item.record.fingerprint.encode())
            pieces += [rows.tobytes() for column in shard.columns for rows in item.column(column)]
    assert len(pieces) > 2
    return [piece for piece in pieces if piece]  # A flat photo has no rows of walls.


def test_a_large_indexs_scanned_codes_follow_a_removal_and_are_made_again_if_lost(
    street, folder, quick, monkeypatch
):
    monkeypatch.setattr("streetloc.index_build.scan.WHOLE_CODES_UP_TO", 5)
    build(folder, street.table(range(9)), recipe=quick)
    [before] = folder.glob("shards/cells-*")
    remove(folder, "pic2")
    [after] = folder.glob("shards/cells-*")
    assert after != before
    after.write_bytes(after.read_bytes()[:-1])
    with pytest.raises(StoreError, match="is damaged"):
        Locator(folder)
    assert repair(folder).next_step is None
    assert street.finds(folder, range(9)) == [0, 1, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("quick", ["pooled", "votes"], indirect=True)
@pytest.mark.parametrize("count", [4, 14])
def test_a_removed_image_leaves_no_bytes_and_stays_out(street, folder, quick, contents, count):
    table = street.table(range(count))
    build(folder, table, recipe=quick)
    pieces, before = traces(folder, "pic2"), read_index(folder).manifest
    summary = remove(folder, "pic2")
    assert (summary.removed, summary.total_images) == (1, count - 1)
    stored = contents(folder)
    assert not any(piece in content for piece in pieces for content in stored.values())
    assert before.cells not in stored
    assert (before.fit in stored) == before.frozen
    assert street.finds(folder, range(count)) == [n for n in range(count) if n != 2]
    assert build(folder, table).removed == 1
    assert build(folder, street.table(range(count), id={2: "renamed"}), refit=True).removed == 1
    assert (remove(folder, "pic2").removed, info(folder).images) == (0, count - 1)


def test_removal_reaches_an_unfinished_refit(street, folder, quick, interrupted, contents):
    table = street.table(range(14))
    build(folder, table, recipe=quick)
    quick.write_text(quick.read_text().replace("60", "50"))
    interrupted("Indexing", 7, folder, table, recipe=quick, refit=True)
    names = [f"pic{n}" for n in range(6)]
    pieces = [piece for name in names for piece in traces(folder, name)]
    remove(folder, names)
    assert not any(piece in content for piece in pieces for content in contents(folder).values())
    summary = build(folder, table, recipe=quick, refit=True)
    assert (summary.removed, summary.total_images) == (6, 8)
    assert summary.unchanged >= 4


def test_an_area_stays_empty_even_of_later_images(street, folder, quick, run):
    build(folder, street.table([0, 1, 2, 4, 5, 6, 7]), recipe=quick)
    centre = ",".join(map(str, street.place(3)))
    result = run("remove", folder, "pic7", "--near", centre, "--radius", 31, "--format", "json")
    assert json.loads(result.stdout) == {"removed": 3, "total_images": 4, "total_views": 4}
    summary = build(folder, street.table(range(9)))
    assert (summary.removed, summary.indexed) == (4, 1)


@pytest.mark.parametrize("quick", ["pooled", "votes"], indirect=True)
@pytest.mark.parametrize("count", [2, 7])
def test_an_emptied_index_remembers_and_can_fill_again(street, folder, quick, count):
    build(folder, street.table(range(count)), recipe=quick)
    assert remove(folder, near=Circle(*street.place(0), 500)).total_images == 0
    assert check(folder).ok
    assert not any(folder.glob("*/*"))
    with pytest.raises(StoreError, match="holds no images"):
        Locator(folder)
    with pytest.raises(InputError, match="every image was removed"):
        build(folder, street.table(range(count)), refit=True)
    assert build(folder, street.table([0, 20, 21])).total_images == 2
    assert street.finds(folder, [20, 21]) == [20, 21]


def test_a_mistaken_request_removes_nothing(street, folder, quick, contents):
    with pytest.raises(StoreError, match="no index here"):
        remove(folder, "pic0")
    assert not folder.exists()
    build(folder, street.table(range(3)), recipe=quick)
    before = contents(folder)
    with pytest.raises(InputError, match="no image with the id pic9"):
        remove(folder, ["pic0", "pic9"])
    with pytest.raises(InputError, match="name the ids"):
        remove(folder)
    assert contents(folder) == before
