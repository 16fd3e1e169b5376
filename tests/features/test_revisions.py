"""The Hub's client is replaced by a folder that holds a snapshot for each revision."""

import hashlib

import huggingface_hub
import pytest

from streetloc import ModelError
from streetloc.features.backbones import BACKBONES, Backbone, find_backbone, identify_backbone

OLD = hashlib.sha256(b"old").hexdigest()


@pytest.fixture
def head(tmp_path, monkeypatch):
    """Holds the revision that the main branch is at."""
    head = ["old"]
    for revision in ("old", "new"):
        (tmp_path / revision).mkdir()
        (tmp_path / revision / "model.safetensors").write_text(revision)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda _, file, revision: tmp_path / (revision or head[0]) / file
    )
    return head


def test_a_listed_backbone_is_found_by_its_digest_alone_after_it_changes_upstream(head, monkeypatch):
    monkeypatch.setitem(BACKBONES, "maker/listed", Backbone("dinov2", 384, "old", OLD))
    head[0] = "new"
    assert identify_backbone("maker/listed", "dinov2") == (OLD, "old")
    path = find_backbone("maker/listed", OLD)
    assert path.read_text() == "old"
    path.write_text("damaged")
    with pytest.raises(ModelError, match="not the published file; delete it"):
        identify_backbone("maker/listed", "dinov2")


def test_a_users_model_is_found_by_the_revision_that_was_recorded(head, tmp_path):
    recorded = identify_backbone("user/own", "dinov2")
    head[0] = "new"
    assert find_backbone("user/own", *recorded).read_text() == "old"
    with pytest.raises(ModelError, match="not the weights that the index was built with"):
        find_backbone("user/own", OLD)
    assert identify_backbone(str(tmp_path / "old"), "dinov2") == (OLD, "")
