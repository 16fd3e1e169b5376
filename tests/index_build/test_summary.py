import shutil
from pathlib import Path

import pytest

from streetloc import build, info
from streetloc.index_build.manifest import read_manifest
from streetloc.index_build.store import writing
from streetloc.pipeline.writer import Writer
from streetloc.progress import silent

STORED = Path(__file__).parent / "stored" / "format-1" / "pooled"


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({"keep": "static"}, "non-commercial"),
        ({"keep": "static", "segmenter": "camvid"}, "non-commercial"),
        ({"keep": "all", "segmenter": "camvid"}, "those of the backbone"),
        (
            {"keep": "static", "segmenter": "open", "classifier": "own"},
            "those of the backbone, and of the labels that its classifier learned",
        ),
    ],
)
def test_the_terms_follow_the_filters_labels(settings, terms, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "index")
    with writing(folder) as store:
        manifest = read_manifest(folder)
        recipe = manifest.recipe | {"filter": manifest.recipe["filter"] | settings}
        Writer(store, manifest, silent).commit(recipe=recipe)
    assert info(folder).terms.split(":")[0] == terms


def test_an_index_with_the_open_segmenter_is_free_and_loads_no_second_backbone(town, tmp_path, monkeypatch):
    monkeypatch.delattr("streetloc.features.segmenter.load_extractor")
    (recipe := tmp_path / "free.toml").write_text(
        'features.model = "facebook/dinov2-with-registers-small"\nfilter.segmenter = "open"'
    )
    build(tmp_path / "index", town.queries, recipe=recipe)
    assert info(tmp_path / "index").terms == "those of the backbone"
