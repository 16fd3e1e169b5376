"""CSV and TSV files as spreadsheets and ExifTool save them."""

import csv
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.documents import reading
from streetloc.sources.limits import MAX_TABLE_BYTES
from streetloc.sources.tables.columns import Columns, Row, Sheet, header_rank

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
"""What Excel saves. Given a wider choice, a guess from a few accented names is often wrong."""


def read_delimited(path: Path) -> Sheet:
    """Open a table. Its header and separator are those under which the most column names are known."""
    candidates, failure = [], None
    for separator in SEPARATORS:
        try:
            # Quotes that are sound under the right separator are errors under the others.
            for number, cells in islice(records(path, separator), HEADER_WITHIN_ROWS):
                candidates.append((Columns(cells), number, separator))
        except InputError as error:
            failure = failure or error
    if failure and not any(columns.has_path for columns, _, _ in candidates):
        raise failure
    columns, header_number, separator = max(
        candidates,
        key=lambda candidate: header_rank(*candidate[:2]),
        default=(Columns([]), 0, ","),
    )

    def rows() -> Iterator[tuple[str, Row]]:
        for number, cells in islice(records(path, separator), header_number, None):
            if "".join(cells).strip():
                row = columns.pick(cells)
                if "".join(cells[len(columns.header) :]).strip():
                    row["flaw"] = f"it has more cells than the header; quote values that hold {separator!r}"
                yield f"row {number}", row

    return Sheet(columns, rows)


def records(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield rows with the numbers that a spreadsheet shows."""
    number = 0
    with (
        reading(path, MAX_TABLE_BYTES),
        path.open(encoding=_encoding(path, path.stat().st_mtime_ns, path.stat().st_size), newline="") as file,
    ):
        try:
            for cells in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True):
                number += 1
                yield number, cells
        except csv.Error as error:
            raise InputError(f"{path}: row {number + 1}: {error}; check its quotation marks") from None


@lru_cache(maxsize=4)
def _encoding(path: Path, _modified_ns: int, size: int) -> str:
    import chardet

    # It names none for a file with stray control codes, which the rows' reader then judges.
    return (
        chardet.detect(path.read_bytes(), max_bytes=size, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )
