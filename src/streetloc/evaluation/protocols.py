"""Which queries and references count. All do, except in raw MSLS, which has rules of its own."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streetloc.arrays import Floats
from streetloc.errors import InputError
from streetloc.sources.record import Problem, Record

_SUBTASKS = "subtask_index.csv"


@dataclass(frozen=True)
class Protocol:
    """The `queries` to score. `database` gives, by id, the position of each reference that may be an answer."""

    name: str
    queries: list[Record]
    skipped: int
    database: dict[str, tuple[float, float]] | None = None

    def admits(self, reference: Record) -> bool:
        """Say whether a reference may be an answer."""
        return self.database is None or reference.id in self.database

    def places(self, own: Floats) -> Floats:
        """Return the positions that make a query answerable. Thinning a set's database must not ease its test."""
        return own if self.database is None else np.array(list(self.database.values()))


def choose_protocol(
    found: Sequence[Record | Problem], reference_ids: Collection[str], subtask: str | None = None
) -> Protocol:
    """Follow MSLS if the queries are its own, and the references are from the same cities' databases."""
    records = [item for item in found if isinstance(item, Record)]
    database: dict[str, tuple[float, float]] = {}
    parts = set(map(_part, records))
    raw = all(part.name in ("query", "database") and (part / _SUBTASKS).is_file() for part in parts)
    cities = sorted({part.parent for part in parts if part.name == "query"}) if raw else []
    for city in filter(lambda city: (city / "database" / _SUBTASKS).is_file(), cities):
        database |= _read_part(city / "database", subtask or "all")
    if not any(key in reference_ids for key in database):
        if subtask:
            raise InputError(
                f"the subtask {subtask} needs queries and references of raw MSLS that belong to it"
            )
        return Protocol("all", records, len(found) - len(records))
    keys = {key for city in cities for key in _read_part(city / "query", subtask or "all")}
    queries = [record for record in records if record.id in keys and _part(record).name == "query"]
    return Protocol(f"MSLS {subtask or 'all'}", queries, len(keys) - len(queries), database)


def _part(record: Record) -> Path:
    return record.picture.path.absolute().parent.parent


def _read_part(folder: Path, subtask: str) -> dict[str, tuple[float, float]]:
    """Return a subtask's images without the panoramas. As in mapillary_sls, the two tables pair row by row."""
    try:
        raw, chosen = (
            csv.DictReader((folder / name).read_text("utf-8-sig").splitlines(), restval="")
            for name in ("raw.csv", _SUBTASKS)
        )
        return {
            row["key"]: (float(row["lat"]), float(row["lon"]))
            for row, flags in zip(raw, chosen, strict=True)
            if _is_true(flags[subtask]) and not _is_true(row["pano"])
        }
    except KeyError as error:
        raise InputError(f"{folder}: its MSLS tables have no column {error}") from None
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{folder}: raw.csv and {_SUBTASKS} are damaged or do not pair up ({error})"
        ) from None


def _is_true(cell: str) -> bool:
    return cell.strip().lower() in ("true", "1")
