"""An evaluation as a table with a row for each photo."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from streetloc.outputs import save_output
from streetloc.query.formats import csv_table
from streetloc.sources.record import Record

KIND = "table of photos"


class HasRows(Protocol):
    """An `Evaluation`, or `Scores`."""

    def rows(self) -> Iterator[Mapping[str, object]]:
        """Yield a row for each photo."""


def truth_cells(truth: Record, *, answerable: bool, rank: float) -> dict[str, object]:
    """Return the columns that every such table starts with."""
    return {
        "photo": truth.picture.label,
        "photo_id": truth.id,
        "true_lat": truth.lat,
        "true_lon": truth.lon,
        "answerable": int(answerable),
        "rank": int(rank) if math.isfinite(rank) else None,
    }


def write_rows(results: HasRows | Iterable[HasRows], file: Path | str) -> None:
    """Save a CSV file with a row for each photo of one or several evaluations, or scores."""
    listed = results if isinstance(results, Iterable) else [results]
    save_output(file, KIND, "".join(csv_table(row for result in listed for row in result.rows())).encode())
