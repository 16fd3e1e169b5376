import json
from dataclasses import replace
from pathlib import Path

import pytest

from streetloc import StoreError
from streetloc.configs.recipes import parse_recipe
from streetloc.configs.settings import GlobalModelSettings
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


def test_format_1_holds_a_global_models_hash_after_the_backbones(tmp_path):
    stored = json.loads((Path(__file__).parent / "stored/format-1/pooled/manifest.json").read_text())
    stored["recipe"]["features"] = {
        "kind": "dinov2",
        "model": "a/b",
        "block": 11,
        "global_model": "/own.onnx",
    }
    (tmp_path / "manifest.json").write_text(json.dumps(stored | {"backbone_sha256": "abc+def"}))
    manifest = read_manifest(tmp_path)
    assert (manifest.backbone_sha256, manifest.global_sha256) == ("abc", "def")
    assert parse_recipe(manifest.recipe, "").global_descriptor == GlobalModelSettings("model", "/own.onnx")
