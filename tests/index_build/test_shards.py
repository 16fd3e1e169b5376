import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from streetloc import StoreError
from streetloc.index_build.shards import Entry, Shard
from streetloc.index_build.store import Store
from streetloc.preprocessing.views import Frame
from streetloc.sources.record import Picture, Record, Sphere


def test_every_field_and_column_comes_back(tmp_path):
    tiles, faces = ((Path("a"), Path("b")),), (Path("f"), None)
    pictures = [
        Picture(Path("straße/\udcff.jpg"), 8, 4, Sphere(0.1, 0.2, 0.3, 0.4, 5, -6), tiles=tiles),
        Picture(Path("cube"), 8, 4, Sphere(), faces=faces),
    ]
    random = np.random.default_rng(0)
    entries = [
        Entry(
            Record("東京", "ab", picture, -33.123456789, 0.0, 0.0, captured_at="2025-01-02", credit=""),
            {
                Frame(slot, 3, 2): {
                    "raw": random.random((rows, 3)).astype(np.float16),
                    "labels": np.arange(rows, dtype=np.uint8),
                }
                for slot, rows in ((2, 5), (3, 0), (8, 1))
            },
        )
        for picture in pictures
    ]
    path = tmp_path / Store(tmp_path).add_shard("shards", entries).name
    shard = Shard(path)
    for number, entry in enumerate(entries):
        assert shard.record(number) == entry.record
        np.testing.assert_equal(shard.entry(number).views, entry.views)
    for name, tensor in load_file(path).items():
        np.testing.assert_array_equal(shard.column(name), tensor, strict=True)


def test_a_shard_that_shrinks_while_open_is_an_error(stored):
    [shard] = stored([{"codes": np.ones((500, 4), np.uint8)}])
    os.truncate(shard.path, 100)
    with pytest.raises(StoreError, match="is damaged"):
        shard.rows("codes", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="no such limit")
def test_more_shards_open_than_the_soft_limit_on_files(stored):
    [shard] = stored([{"codes": np.ones((1, 4), np.uint8)}])
    script = f"""
import pathlib, resource
from streetloc.index_build.shards import ShardFile, open_shards
resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
print(len(open_shards(pathlib.Path(), [ShardFile({str(shard.path)!r}, 1, 0, 1)] * 300)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "300\n"
