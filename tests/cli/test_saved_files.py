import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from streetloc import InputError
from streetloc.cli.app import app


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_explain_saves_a_picture_and_still_prints_the_answer(town_index, town_photos, tmp_path):
    result = invoke("locate", town_index, town_photos[0], "--format", "json", "--explain", tmp_path / "e.png")
    assert json.loads(result.stdout)["photo"] == str(town_photos[0])
    assert Image.open(tmp_path / "e.png").format == "PNG"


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
