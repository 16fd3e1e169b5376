import json

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file
from typer.testing import CliRunner

from streetloc import InputError
from streetloc.cli.app import app


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_explain_saves_a_picture_and_still_prints_the_answer(town_index, town_photos, tmp_path):
    result = invoke("locate", town_index, town_photos[0], "--format", "json", "--explain", tmp_path / "e.png")
    assert json.loads(result.stdout)["photo"] == str(town_photos[0])
    assert Image.open(tmp_path / "e.png").format == "PNG"


def test_a_forgotten_file_name_does_not_cost_the_first_photo(tmp_path):
    Image.new("RGB", (64, 48)).save(photo := tmp_path / "a.png")
    before = photo.read_bytes()
    with pytest.raises(InputError, match="no picture that streetloc saved"):
        invoke("locate", "index", "--explain", photo, tmp_path / "b.png")
    assert photo.read_bytes() == before


@pytest.mark.parametrize("command", ["segmenter", "open-segmenter", "attention", "classifier", "cross-view"])
def test_training_leaves_other_weights_alone(command, tmp_path):
    save_file({"weight": np.ones(3)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="that streetloc saved"):
        invoke("train", command, "no/such/data", tmp_path / "model.safetensors")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("locate index --explain a.jpg b.jpg", r"name a \.png file"),
        ("locate index a.jpg b.jpg --explain e.png", "takes one photo"),
        ("evaluate index queries --report no/such/report.html", "folder that exists"),
    ],
)
def test_an_unusable_file_is_refused_before_any_work(arguments, message):
    with pytest.raises(InputError, match=message):
        invoke(*arguments.split())
