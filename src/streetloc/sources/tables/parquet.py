"""Parquet and GeoParquet files."""

import json
from collections.abc import Iterator
from pathlib import Path

from streetloc.errors import InputError
from streetloc.extras import needing
from streetloc.sources.documents import reading
from streetloc.sources.limits import MAX_ROWS, MAX_TABLE_BYTES
from streetloc.sources.tables.columns import Columns, Row, Sheet

_BATCH_ROWS = 4096


def read_parquet(path: Path) -> Sheet:
    """Open a file, to read only its known columns, a batch at a time."""
    with needing("parquet", f"{path} is a Parquet file"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    errors = (pa.ArrowException, LookupError, TypeError, AttributeError, OverflowError)
    with reading(path, MAX_TABLE_BYTES, *errors), pq.ParquetFile(path) as file:
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{path}: it is over the limit of {MAX_ROWS:,} rows")
        names = file.schema_arrow.names
        geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        crs = geo["columns"][geometry].get("crs") if geometry else None
    columns = Columns(["geometry" if name == geometry else name for name in names])
    wanted = {names[place] for places in columns.places.values() for place in places}

    def rows() -> Iterator[tuple[str, Row]]:
        with reading(path, MAX_TABLE_BYTES, *errors), pq.ParquetFile(path) as file:
            batches = file.iter_batches(_BATCH_ROWS, columns=sorted(wanted))
            for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
                yield f"row {number}", columns.pick([cells.get(name) for name in names])

    return Sheet(columns, rows, json.dumps(crs) if isinstance(crs, dict) else crs and str(crs))
