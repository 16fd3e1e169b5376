"""Folders, image files and tables, read into records."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.entry import Entry, Facts, UnusableError
from streetloc.sources.files import IMAGE_SUFFIXES, fingerprint
from streetloc.sources.headers import read_header
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record


def scan(sources: Sequence[Path], options: SourceOptions = SourceOptions()) -> Iterator[Record | Problem]:  # noqa: ARG001, B008
    """Yield a record or a problem for each image, in a stable order, reading only headers."""
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
    for source in sources:
        for entry in _entries(source):
            try:
                yield _record(entry)
            except UnusableError as error:
                yield Problem(entry.path, error.reason, error.detail)


def _entries(source: Path) -> Iterator[Entry]:
    if source.is_dir():
        yield from (
            Entry(path) for path in sorted(source.rglob("*")) if path.suffix.lower() in IMAGE_SUFFIXES
        )
    elif source.suffix.lower() == ".csv":
        with source.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                heading = float(row["heading"]) if row.get("heading") else None
                facts = Facts(position=(float(row["lat"]), float(row["lon"])), heading_deg=heading)
                yield Entry(source.parent / row["path"], facts)
    else:
        yield Entry(source)


def _record(entry: Entry) -> Record:
    picture, facts = read_header(entry.path, entry.facts)
    if facts.position is None:
        raise UnusableError("no position", "it has no GPS position")
    content = fingerprint([entry.path])
    rest = facts.heading_deg, facts.altitude_m, facts.captured_at, facts.credit, facts.licence
    return Record(facts.id or content, content, picture, *facts.position, *rest)
