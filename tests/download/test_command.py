import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from streetloc.cli.download import download
from streetloc.errors import DownloadError, InputError

BOX = ("--box", "2.349,48.849,2.353,48.852")


def run(world, *arguments):
    app = typer.Typer()
    app.command()(download)
    servers = [f"--{name.replace('_', '-')}={url}" for name, url in world.urls.items()]
    return CliRunner().invoke(app, [str(world.folder), *arguments, *servers])


def test_the_summary_counts_the_pictures_and_gives_the_next_command(world):
    world.add_way([(0, -50), (0, 50)])
    world.add("a", 0)
    world.add("b", 2)
    result = run(world, "--box", "-0.001,48.849,0.001,48.852")
    assert "no usable pictures" in str(result.exception)
    result = run(world, *BOX, "--spacing", "5")
    assert result.exit_code == 0
    table, roads = world.folder / "images.csv", world.folder / "roads.graphml"
    assert result.stdout.splitlines()[1:] == [
        "1 downloaded, 0 already here, 1 thinned out, 0 malformed, 0 failed.",
        f"Next: streetloc build INDEX '{table}' --roads '{roads}' --spacing 5",
    ]


def test_a_point_s_box_and_the_size_of_the_transfer_are_announced(world):
    world.places["Soho"] = {"display_name": "Soho", "boundingbox": ["48.845", "48.855", "2.345", "2.355"]}
    world.add("a", 0)
    world.add("b", 30)
    lines = run(world, "--place", "Soho", "--no-roads", "--dry-run").stderr
    # 0.012° is 1,334 m northwards and 880 m eastwards here.
    assert "Area: Soho, 1.18 km². It has no outline" in lines
    assert "--box 2.3440,48.8440,2.3560,48.8560" in lines
    assert "To transfer: 2 pictures, roughly 1.0 MB." in lines


def test_a_failed_picture_makes_the_command_fail(world):
    world.add("a", 0)
    world.faults["/files/a"] = [(404, b"")]
    result = run(world, *BOX, "--no-roads")
    assert isinstance(result.exception, DownloadError)
    assert "0 downloaded" in result.stdout
    assert "picture a: " in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        (*BOX, "--place", "x"),
        ("--box", "1,2,3"),
        (*BOX, "--roads", "a.osm", "--no-roads"),
        (*BOX, "--roads", "a.osm"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(world, arguments):
    assert isinstance(run(world, *arguments).exception, InputError)
    assert world.log == []


def test_the_command_s_module_imports_nothing_heavy():
    code = "import sys, streetloc.cli.download; print({'numpy', 'httpx', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
