from pathlib import Path

import pytest

from streetloc.index_build.shards import Entry, open_shards
from streetloc.index_build.store import Store
from streetloc.preprocessing.views import FLAT, Frame
from streetloc.sources.record import Picture, Record


@pytest.fixture
def stored(tmp_path):
    """Store each view as a flat picture, a hundred to a shard, and open the shards."""

    def store(views):
        entries = [
            Entry(Record(str(n), str(n), Picture(Path("a.jpg"), 4, 3), 1, 2), {Frame(FLAT, 4, 3): view})
            for n, view in enumerate(views)
        ]
        runs = (entries[first : first + 100] for first in range(0, len(entries), 100))
        return open_shards(tmp_path, [Store(tmp_path).add_shard("shards", run) for run in runs])

    return store
