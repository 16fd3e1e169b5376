from pathlib import Path

import pytest

from streetloc.index_build.batch import to_items
from streetloc.index_build.shards import Shard, shard_arrays
from streetloc.index_build.store import Store
from streetloc.preprocessing.views import FLAT, ViewSpec
from streetloc.sources.record import Picture, Record


@pytest.fixture
def stored(tmp_path):
    """Store each view's rows of one column as a flat picture, a hundred to a shard, and open the shards."""

    def store(column, views):
        records = [Record(str(n), str(n), Picture(Path("a.jpg"), 4, 3), 1, 2) for n in range(len(views))]
        items = to_items(records, [[ViewSpec(FLAT, 4, 3)]] * len(views), {column: views})
        runs = (items[first : first + 100] for first in range(0, len(items), 100))
        return [Shard(tmp_path / Store(tmp_path).add("shards/views", shard_arrays(run))) for run in runs]

    return store
