import json
from dataclasses import replace

import pytest

from streetloc import StoreError
from streetloc.index_build.manifest import Manifest, on_latest, read_manifest
from streetloc.index_build.store import Store

SOUND = Manifest({"name": "", "features": {}, "filter": {}}, "")


@pytest.mark.parametrize(
    "change",
    [{"format": "1"}, {"shards": 3}, {"shards": [{}]}, {"fit": "../fit"}, {"recipe": {}}, {"what": 1}],
)
def test_a_malformed_manifest_is_one_error(tmp_path, change):
    (tmp_path / "manifest.json").write_text(json.dumps(vars(SOUND) | change))
    with pytest.raises(StoreError, match="is damaged"):
        read_manifest(tmp_path)


def test_a_reader_that_a_writer_overtakes_starts_again(tmp_path):
    store = Store(tmp_path)
    store.commit(SOUND)

    def read(manifest):
        if manifest == SOUND:
            store.commit(replace(SOUND, spacing_m=3))
            raise StoreError("its files are gone")
        return manifest.spacing_m

    assert on_latest(tmp_path, read) == 3
