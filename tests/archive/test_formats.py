import json
import shutil
from pathlib import Path

import pytest

import streetloc

STORED = sorted((Path(__file__).parent / "stored").glob("format-*"))


@pytest.mark.parametrize("home", STORED, ids=lambda home: home.name)
def test_files_of_every_format_answer_as_they_did_and_can_be_replaced(home, fields, tmp_path, monkeypatch):
    answers = json.loads((home / "answers.json").read_text())
    query = [fields / answers["query"]]
    [found] = streetloc.Archive(home, device="cpu:fp32").search(query, top=21)
    assert {one.path: one.score for one in found.candidates} == pytest.approx(answers["scores"], abs=0.005)
    [named] = streetloc.classify(home, query, device="cpu:fp32")
    assert named.probabilities == pytest.approx(answers["probabilities"], abs=0.005)
    assert streetloc.evaluate_archive(home).queries == 21
    copy = shutil.copytree(home, tmp_path / "copy")
    monkeypatch.chdir(fields)  # The stored paths are relative to it.
    assert streetloc.build_archive(copy, fields).images == 21
    assert streetloc.train_scenes(fields, copy, quick=True, size_px=64).test_images == 6
