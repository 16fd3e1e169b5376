"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError  # noqa: N812

from streetloc.errors import InputError
from streetloc.sources.documents import reading
from streetloc.sources.limits import MAX_WORKBOOK_BYTES
from streetloc.sources.tables.columns import Columns, Row, Sheet, header_rank
from streetloc.sources.tables.delimited import HEADER_WITHIN_ROWS

# It warns of styles and extensions that it would drop on saving.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook(path: Path) -> Sheet:
    """Open the sheet whose header has the most known names. A formula gives the value that Excel last saved."""
    with _opened(path) as book:
        candidates = [
            (Columns([str(cell or "") for cell in cells]), number, sheet.title)
            for sheet in book.worksheets
            for number, cells in islice(_records(sheet), HEADER_WITHIN_ROWS)
        ]
    columns, header_number, title = max(
        candidates, key=lambda candidate: header_rank(*candidate[:2]), default=(Columns([]), 0, "")
    )

    def rows() -> Iterator[tuple[str, Row]]:
        with _opened(path) as book:
            for number, cells in islice(_records(book[title]), header_number, None):
                if row := columns.pick(cells):
                    yield f"row {number}", row

    return Sheet(columns, rows)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    with reading(
        path, MAX_WORKBOOK_BYTES, BadZipFile, ZlibError, EOFError, LookupError, SyntaxError, TypeError
    ):
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path}: unpacked, it is over the limit of {MAX_WORKBOOK_BYTES:,} bytes")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
            yield book


def _records(sheet: Any) -> Iterator[tuple[int, list[object]]]:
    sheet.reset_dimensions()  # Some programs state a sheet's size as one cell.
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        # Excel has no dates without a time of day.
        yield number, [c.date() if isinstance(c, datetime) and c.time() == time.min else c for c in cells]
