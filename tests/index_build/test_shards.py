import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from streetloc import StoreError
from streetloc.index_build.batch import to_items
from streetloc.index_build.shards import Shard, shard_arrays
from streetloc.index_build.store import Store
from streetloc.preprocessing.views import ViewSpec
from streetloc.sources.record import Picture, Record, Sphere


def test_every_field_and_column_comes_back(tmp_path):
    tiles, faces = ((Path("a"), Path("b")),), (Path("f"), None)
    pictures = [
        Picture(Path("straße/\udcff.jpg"), 8, 4, Sphere(0.1, 0.2, 0.3, 0.4, 5, -6), tiles=tiles),
        Picture(Path("cube"), 8, 4, Sphere(), faces=faces, time_s=0.0),
    ]
    random = np.random.default_rng(0)
    records = [
        Record("東京", "ab", p, -33.123456789, 0.0, 0.0, captured_at="2025-01-02", credit="")
        for p in pictures
    ]
    specs = [ViewSpec(slot, 3, 2) for slot in (2, 3, 8)]
    columns = {
        "raw": [random.random((rows, 3)).astype(np.float16) for rows in (5, 0, 1, 2, 4, 0)],
        "labels": [np.arange(rows, dtype=np.uint8) for rows in range(6)],
        "nothing": [np.zeros((0, 2), np.uint8)] * 6,
    }
    path = tmp_path / Store(tmp_path).add(
        "views", shard_arrays(to_items(records, [specs] * 2, columns)[::-1])
    )
    shard = Shard(path)
    assert [item.record for item in shard.items()] == records[::-1]
    assert shard.specs(1) == specs
    for name, views in columns.items():
        for read, written in zip(
            shard.items()[1].column(name) + shard.items()[0].column(name), views, strict=True
        ):
            np.testing.assert_array_equal(read, written, strict=True)
    for name, tensor in load_file(path).items():
        np.testing.assert_array_equal(shard.read(name), tensor, strict=True)


def test_a_shard_that_shrinks_while_open_is_an_error(stored):
    [shard] = stored("codes", np.ones((1, 5000, 4), np.uint8))
    mapped = shard.map("codes")
    os.truncate(shard.path, 100)
    with pytest.raises(StoreError, match="is damaged"):
        shard.rows("codes", 0)
    with pytest.raises(StoreError, match="is damaged"):
        mapped[[4999]]


def test_mapped_rows_are_those_that_were_stored_even_once_the_file_is_gone(stored):
    codes = np.random.default_rng(0).integers(256, size=(50, 1, 7), dtype=np.uint8)
    [shard] = stored("pooled", codes)
    mapped = shard.map("pooled")
    if sys.platform != "win32":
        shard.path.unlink()
    np.testing.assert_array_equal(mapped[[0, 7, 49]], codes[[0, 7, 49], 0])


@pytest.mark.skipif(sys.platform == "win32", reason="no such limit")
def test_more_shards_are_searched_than_the_soft_limit_on_files(stored):
    [shard] = stored("pooled", np.ones((1, 1, 4), np.uint8))
    script = f"""
import numpy, pathlib, resource
from streetloc.index_build.scan import Codebook, PooledScan, Shard
resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
shards = [Shard(pathlib.Path({str(shard.path)!r})) for _ in range(300)]
scan = PooledScan(shards, Codebook(numpy.arange(128, dtype="f").reshape(8, 16, 1)))
print(len(set(scan.search(numpy.ones((1, 8), "f"), 300)[1][0])))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "300\n"
