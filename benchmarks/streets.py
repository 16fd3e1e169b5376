"""Splitting London's queries by street.

Every second street, by number of photos, is for tuning and calibration. The others give reported figures.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from streetloc.evaluation.measures import group_streets
from streetloc.sources.record import Record
from streetloc.sources.scan import scan


def read_records(table: Path) -> list[Record]:
    """Return a table's readable images."""
    return [item for item in scan(table.resolve()) if isinstance(item, Record)]


def split_streets(queries: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Return the tuning queries and the held-aside ones."""
    streets = group_streets(*np.array([(query.lat, query.lon) for query in queries]).T)
    _, first_rows, sizes = np.unique(streets, return_index=True, return_counts=True)
    tuning = np.isin(streets, np.lexsort((first_rows, -sizes))[1::2])
    return [queries[n] for n in np.flatnonzero(tuning)], [queries[n] for n in np.flatnonzero(~tuning)]


def write_table(path: Path, records: Sequence[Record]) -> Path:
    """Write records as a table that `build` and `evaluate` read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [(record.picture.path, record.lat, record.lon, record.heading_deg) for record in records]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "lat", "lon", "heading"), *rows])
    return path
