"""A table of images in any format: checked as a whole first, then read row by row."""

import math
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from streetloc.errors import InputError
from streetloc.sources.claims import SourceImage, UnusableError
from streetloc.sources.coordinates import reference_system
from streetloc.sources.files import is_image_name
from streetloc.sources.limits import MAX_ROWS
from streetloc.sources.options import SourceOptions
from streetloc.sources.part_names import find_parts
from streetloc.sources.record import Problem
from streetloc.sources.tables.columns import NotAnImageTableError
from streetloc.sources.tables.delimited import read_delimited
from streetloc.sources.tables.geojson import read_geojson
from streetloc.sources.tables.outliers import find_outliers
from streetloc.sources.tables.parquet import read_parquet
from streetloc.sources.tables.rows import row_facts, row_path, row_position
from streetloc.sources.tables.workbook import read_workbook
from streetloc.sources.times import shows_day_first

READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    **dict.fromkeys([".geojson", ".json"], read_geojson),
    **dict.fromkeys([".parquet", ".geoparquet", ".pq"], read_parquet),
}
_PROBED_ROWS = 100


class Table:
    """Opening one raises `InputError` if it is unusable. A table `found` in a folder must prove its worth."""

    def __init__(self, path: Path, options: SourceOptions, *, found: bool = False) -> None:
        self.path = path
        self._sheet = READERS[path.suffix.lower()](path)
        self._check_columns(needs_position=found or options.gpx is None)
        if found:
            self._check_relevance()
        crs = self._sheet.crs or options.crs
        self._system = reference_system(crs) if crs else None
        self._survey(keep_outliers=options.keep_outliers)

    def entries(self) -> Iterator[SourceImage | Problem]:
        """Yield an image or a problem for each row."""
        for index, (label, row) in enumerate(self._sheet.rows()):
            origin, path = f"{self.path.name} {label}", row_path(row, self.path.parent)
            try:
                if path is None:
                    raise UnusableError("bad row", "it names no image")
                if index in self._outliers:
                    raise self._outliers[index]
                facts = row_facts(row, row_position(row, self._system), self._day_first)
            except UnusableError as error:
                yield Problem(path or self.path, error.reason, f"{origin}: {error.detail}")
            else:
                yield SourceImage(path, facts, origin, find_parts(path))

    def _check_columns(self, *, needs_position: bool) -> None:
        columns = self._sheet.columns
        if not columns.header:
            raise NotAnImageTableError(f"{self.path}: it has no rows")
        seen = ", ".join(repr(name[:30]) for name in columns.header[:12])
        if not columns.has_path:
            raise NotAnImageTableError(
                f"{self.path}: no column names the images; call one 'path' (found {seen})"
            )
        if needs_position and not columns.has_position:
            raise NotAnImageTableError(
                f"{self.path}: it needs 'lat' and 'lon' columns, or 'x' and 'y' (found {seen})"
            )
        if name := columns.repeated():
            raise InputError(f"{self.path}: two columns are called {name!r}")

    def _check_relevance(self) -> None:
        # Saved answers of `locate` must not pass for the truth, nor a list of streets for one of images.
        paths = (row_path(row, self.path.parent) for _, row in islice(self._sheet.rows(), _PROBED_ROWS))
        names_images = any(path and (is_image_name(path.name) or find_parts(path)) for path in paths)
        if "confidence" in self._sheet.columns.places or not names_images:
            raise NotAnImageTableError(f"{self.path}: it does not list images")

    def _survey(self, *, keep_outliers: bool) -> None:
        """Learn what only the whole table shows: where its rows lie, and how it writes dates."""
        positions, orders = array("d"), set()
        for count, (_, row) in enumerate(self._sheet.rows(), 1):
            if count > MAX_ROWS:
                raise InputError(f"{self.path}: it is over the limit of {MAX_ROWS:,} rows")
            position = None
            with suppress(UnusableError):
                position = row_position(row, self._system)
            positions.extend(position or (math.nan, math.nan))
            orders.add(shows_day_first(row.get("captured_at")))
        if not positions:
            raise InputError(f"{self.path}: it has no rows")
        lat_lon, fields = np.reshape(positions, (-1, 2)), self._sheet.columns.places.keys()
        is_planar = "easting" in fields or ("x" in fields and np.isnan(lat_lon).all())
        if is_planar and not self._system and not fields & {"lat", "lat_lon", "geometry"}:
            raise InputError(f"{self.path}: name the system of its coordinates with --crs, like EPSG:27700")
        orders.discard(None)
        self._day_first = orders.pop() if len(orders) == 1 else None
        self._outliers = {} if keep_outliers else find_outliers(lat_lon)
