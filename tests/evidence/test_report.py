import base64
import csv
import html
import io
import re
import shutil
from types import SimpleNamespace

from PIL import Image
from typer.testing import CliRunner

from streetloc import Location
from streetloc.cli.app import app
from streetloc.evidence.report import worst_failures


def test_the_report_holds_its_charts_and_failures_and_no_markup_from_names(town_index, town_photos, tmp_path):
    name, credit, file = "<u>$a_$.jpg", "<script>alert(1)</script>", tmp_path / "report.html"
    shutil.copy(town_photos[0], tmp_path / name)
    with (tmp_path / "queries.csv").open("w", newline="") as table:
        csv.writer(table).writerows([["path", "lat", "lon", "credit"], [name, 41.01, -35, credit]])
    arguments = [town_index, tmp_path / "queries.csv", "--regions", 1, "--regions", 9, "--report", file]
    CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    page = file.read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    kinds = [source.partition(";")[0].removeprefix("data:image/") for source in sources]
    assert kinds == ["svg+xml", "svg+xml", "png", "jpeg", "png", "jpeg"]
    contents = [base64.b64decode(source.partition(",")[2]) for source in sources]
    assert all(b"default, 9 regions" in chart and b"default, 1 region" in chart for chart in contents[:2])
    assert Image.open(io.BytesIO(contents[3])).width > 1000
    for text in (name, credit):
        assert text not in page
        assert html.escape(text) in page


def test_sure_and_distant_mistakes_come_first():
    answers = {
        "right": (1, 3),
        "near": (0.9, 27),
        "blank": (0, float("inf")),
        "worst": (0.9, 500),
        "shy": (0.2, 500),
    }
    outcomes = [
        SimpleNamespace(location=Location(name, "uncertain", confidence=confidence), error_m=error_m)
        for name, (confidence, error_m) in answers.items()
    ]
    ranked = worst_failures(SimpleNamespace(outcomes=outcomes, radius_m=25))
    assert [outcome.location.photo for outcome in ranked] == ["worst", "shy", "near", "blank"]
