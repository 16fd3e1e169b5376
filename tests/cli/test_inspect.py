import json

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from streetloc.cli.inspect import inspect


@pytest.fixture
def run(tmp_path):
    Image.new("RGB", (64, 32)).save(tmp_path / "a.jpg")
    Image.new("RGB", (40, 30)).save(tmp_path / "b.jpg")
    app = typer.Typer()
    app.command()(inspect)

    def invoke(text, *arguments):
        (tmp_path / "t.csv").write_text(text)
        return CliRunner().invoke(app, [str(tmp_path / "t.csv"), *map(str, arguments)])

    return invoke


def test_json_has_a_line_per_image(run):
    result = run("path,lat,lon,heading\na.jpg,51.5,-0.1,90\nb.jpg,,,\n", "--format", "json")
    first, second = map(json.loads, result.stdout.splitlines())
    assert [first[key] for key in ("kind", "lat", "lon", "heading", "problem")] == [
        "panorama",
        51.5,
        -0.1,
        90,
        None,
    ]
    assert (second["kind"], second["lat"], second["reason"]) == ("flat", None, "no position")
    assert (result.exit_code, result.stderr) == (0, "1 usable (panorama: 1); 1 skipped (no position: 1)\n")


def test_names_cannot_drive_the_terminal(run):
    lines = run('path,lat,lon\na.jpg,1,2\n"x\x1b[2J\ny.jpg",1,2\n').stdout.splitlines()
    assert lines[0].split("\t")[1:] == ["panorama", "1.0000000", "2.0000000", "-", "-"]
    assert r"x\x1b[2J\ny.jpg" in lines[1]


def test_nothing_usable_is_an_error(run):
    assert "nothing to index" in str(run("path,lat,lon\nb.jpg,,\n").exception)


def test_the_clock_offset_is_hours_minutes_and_seconds(run, tmp_path):
    (tmp_path / "t.gpx").write_text(
        '<gpx><trkpt lat="1" lon="2"><time>2024-05-01T10:00:00Z</time></trkpt></gpx>'
    )
    arguments = ("path,time\na.jpg,2024-05-01 08:29:45\n", "--gpx", tmp_path / "t.gpx", "--clock-offset")
    assert "1.0000000\t2.0000000" in run(*arguments, "-01:30:15").stdout
    assert run(*arguments, "2").exit_code == 2
