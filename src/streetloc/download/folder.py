"""The folder that a download fills: its picture files and the table that lists them."""

import csv
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from streetloc.download.service import Shot
from streetloc.drafts import replacing
from streetloc.errors import InputError
from streetloc.escaping import safe_cell

TABLE_NAME, ROADS_NAME, PICTURES_NAME = "images.csv", "roads.graphml", "images"
_COLUMNS = [
    "path",
    "lat",
    "lon",
    "heading",
    "id",
    "kind",
    "pitch",
    "roll",
    "captured_at",
    "credit",
    "licence",
]

Row = dict[str, Any]


def picture_path(service: str, picture_id: str) -> str:
    """Return a picture's path within the folder, safe and distinct on every file system whatever its id."""
    plain = re.fullmatch(r"[0-9a-z-]{1,64}", picture_id)
    name = picture_id if plain else "_" + hashlib.sha256(picture_id.encode()).hexdigest()[:32]
    return f"{PICTURES_NAME}/{service}-{name}.jpg"


def to_row(path: str, shot: Shot) -> Row:
    """Return the table's row for a picture."""
    place = shot.lat, shot.lon, shot.heading_deg
    pose = ("panorama", shot.pitch_deg, shot.roll_deg) if shot.sweep else ("flat", None, None)
    cells = path, *place, shot.id, *pose, shot.captured_at, shot.credit, shot.licence
    return dict(zip(_COLUMNS, map(safe_cell, cells), strict=True))


def read_table(folder: Path) -> dict[str, Row]:
    """Return, by path, the rows of earlier downloads whose files are still there."""
    table = folder / TABLE_NAME
    if not table.exists():
        return {}
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            rows = list(reader)
        if reader.fieldnames == _COLUMNS and not any(None in row for row in rows):
            for row in rows:
                row.update(lat=float(row["lat"]), lon=float(row["lon"]))
                row["heading"] = float(row["heading"]) if row["heading"] else None
            return {row["path"]: row for row in rows if (folder / row["path"]).is_file()}
    except csv.Error, TypeError, ValueError:
        pass
    raise InputError(f"{table} is not as a download wrote it; move it away or choose another folder")


def write_table(folder: Path, rows: Iterable[Row]) -> None:
    """Replace the table. Its byte order mark makes Excel read authors' names as UTF-8."""
    with (
        replacing(folder / TABLE_NAME) as partial,
        partial.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.DictWriter(file, _COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
