"""Small synthetic streets, and recipes that index them without a network."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

import streetloc
from streetloc.geodesy import move
from streetloc.pipeline import writer

QUICK_RECIPES = {
    "pooled": """sample_views = 6
        features = {kind = "orb", limit = 60}
        filter = {keep = "all"}
        local = {dimensions = 24, code_bytes = 3, photo_bytes = 6}
        search = {dimensions = 16}""",
    "votes": """extends = "orb"
        sample_views = 6
        features = {limit = 200}
        local = {dimensions = 24, code_bytes = 3, photo_bytes = 3}""",
}


@dataclass
class Street:
    """Picture `n` is a pattern of its own, has the id `pic<n>` and stands 30 n metres east of the first."""

    folder: Path

    def path(self, number):
        return self.folder / f"{number}.jpg"

    def place(self, number):
        return [round(float(degrees), 7) for degrees in move(48.0, 11.0, [30.0 * number, 0])]

    def paint(self, number, seed=None, *, panorama=False):
        random = np.random.default_rng(number if seed is None else seed)
        width, height = (1024, 512) if panorama else (336, 252)
        pixels = np.full((height, width, 3), 128, np.uint8)
        for x, y, w, h, *colour in random.integers(
            0, [width, height, 40, 40, 256, 256, 256], (width * height // 400, 7)
        ).tolist():
            for left in (x, x - width) if panorama else (x,):  # A panorama's two ends meet.
                cv2.rectangle(pixels, (left, y), (left + w, y + h), colour, -1)
        self.folder.mkdir(exist_ok=True)
        cv2.imwrite(str(self.path(number)), pixels)

    def table(self, numbers, name="table", **columns):
        """Write a table, painting the pictures that are missing. A keyword maps numbers to a column's values."""
        rows = []
        for number in numbers:
            if not self.path(number).exists():
                self.paint(number)
            lat, lon = self.place(number)
            row = {"id": f"pic{number}", "path": f"{number}.jpg", "lat": lat, "lon": lon, "heading": 0}
            rows.append(row | {key: values.get(number, row.get(key)) for key, values in columns.items()})
        with (self.folder / f"{name}.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            table.writerows(rows)
        return self.folder / f"{name}.csv"

    def answers(self, index, numbers):
        locator = streetloc.Locator(index)
        return [locator.locate(self.path(number)).candidates for number in numbers]

    def finds(self, index, numbers):
        """Return those of the pictures that are their own best candidate."""
        answers = zip(numbers, self.answers(index, numbers), strict=True)
        return [number for number, found in answers if found and found[0].id == f"pic{number}"]


@pytest.fixture
def street(tmp_path):
    return Street(tmp_path / "street")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def quick(tmp_path, monkeypatch, request):
    """A recipe whose fit freezes at six views, with shards of four. Pooled, unless a test asks for votes."""
    monkeypatch.setattr(writer, "SHARD_VIEWS", 4)
    monkeypatch.setattr(writer, "SAMPLE_SHARD_VIEWS", 2)
    path = tmp_path / "quick.toml"
    path.write_text(QUICK_RECIPES[getattr(request, "param", "pooled")])
    return path


@pytest.fixture
def contents():
    """Map each file of a folder to its bytes."""
    return lambda root: {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


@pytest.fixture
def during():
    """Make a progress listener that calls `action` when a stage has passed on `count` items."""

    def listener(stage, count, action):
        def progress(items, label, _total=None):
            for number, item in enumerate(items):
                if (label, number) == (stage, count):
                    action()
                yield item

        return progress

    return listener


@pytest.fixture
def interrupted(during):
    """Run a build, and press Ctrl-C when a stage has passed on `count` items."""

    def press():
        raise KeyboardInterrupt

    def run_build(stage, count, *arguments, **keywords):
        with pytest.raises(KeyboardInterrupt):
            streetloc.build(*arguments, **keywords, progress=during(stage, count, press))

    return run_build
