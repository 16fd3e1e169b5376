"""Shards: batches in immutable safetensors files, with each picture's record and position."""

import json
import math
import mmap
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from streetloc.arrays import Bytes, Ints
from streetloc.index_build.batch import Batch, Item, pack
from streetloc.index_build.files import reporting_damage
from streetloc.sources.record import Picture, Record, Sphere

_SPARE_FILES = 256


def shard_arrays(items: Sequence[Item]) -> dict[str, NDArray[Any]]:
    """Return the arrays of a shard that holds `items`."""
    names = set.intersection(*(item.batch.columns for item in items))
    columns = {name: [rows for item in items for rows in item.column(name)] for name in names}
    columns["records"] = [np.frombuffer(_dump(item.record), np.uint8) for item in items]
    lat_lon = np.array([(item.record.lat, item.record.lon) for item in items], np.float64)
    return pack([item.batch.specs(item.picture) for item in items], columns) | {"lat_lon": lat_lon}


class Mapped(Batch):
    """A memory-mapped safetensors file. It stays readable when a writer deletes it."""

    def __init__(self, path: Path) -> None:
        with reporting_damage(path):
            self.path, self._size = path, path.stat().st_size
            file = safe_open(path, "numpy")
            super().__init__({name: file.get_slice(name) for name in file.offset_keys()})

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Return a range of an array's rows, or raise `StoreError`."""
        try:
            # Reading a map beyond the end of its file would kill the process.
            if 0 <= _size_of(self.path) < self._size:
                raise ValueError("it has been cut short")
            array = self.arrays[name]
            if start == (length := array.get_shape()[0]):  # safetensors refuses a slice that starts there.
                return np.asarray(array[0:0] if length else array[()])
            return np.asarray(array[start:stop])
        except Exception:
            with reporting_damage(self.path):
                raise

    def map(self, column: str) -> MappedRows:
        """Open a column of bytes for reading scattered rows."""
        # The arrays lie end to end, with the widest types first, so only bytes come after this one.
        names = list(self.arrays)
        with reporting_damage(self.path):
            shapes = [self.arrays[name].get_shape() for name in names[names.index(column) :]]
            return MappedRows(self.path, self._size - sum(map(math.prod, shapes)), shapes[0])


class Shard(Mapped):
    """Whole pictures, with their records and positions."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.lat_lon, self.view_counts = self.read("lat_lon"), np.diff(self.starts("frames"))
        self.view_count = int(self.view_counts.sum())

    def record(self, picture: int) -> Record:
        """Return a picture's record."""
        lat, lon = self.lat_lon[picture].tolist()
        with reporting_damage(self.path):
            values = json.loads(self.rows("records", picture).tobytes())
            values.pop("altitude_m", None)  # Format 1 may hold it, and nothing reads it.
            return Record(picture=_load_picture(values.pop("picture")), lat=lat, lon=lon, **values)

    def items(self) -> list[Item]:
        """Return every picture."""
        return [Item(self.record(picture), self, picture) for picture in range(len(self.lat_lon))]


class MappedRows:
    """Rows of bytes that NumPy indexes in place. safetensors would copy them out one at a time."""

    def __init__(self, path: Path, offset: int, shape: list[int]) -> None:
        with path.open("rb") as file:
            self._path, self._map = path, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._rows = np.frombuffer(self._map, np.uint8, math.prod(shape), offset).reshape(shape)

    def __getitem__(self, rows: Any) -> Bytes:
        if self._map.size() < len(self._map):
            with reporting_damage(self._path):
                raise ValueError("it has been cut short")
        return np.asarray(self._rows[rows])


def gather_rows(parts: Sequence[MappedRows], starts: Ints, rows: Ints) -> Bytes:
    """Fetch ascending `rows` of parts that lie end to end. `starts` has each one's first row, and the total."""
    ends = rows.searchsorted(starts)
    own, bounds = rows - np.repeat(starts[:-1], np.diff(ends)), ends.tolist()
    spans = zip(parts, bounds, bounds[1:], strict=False)
    return np.concatenate(
        [parts[0][:0], *(part[own[start:stop]] for part, start, stop in spans if start < stop)]
    )


def allow_open_files(count: int) -> None:
    """Raise the soft limit on open files if need be. Each `MappedRows` holds one."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := count + _SPARE_FILES):
            with suppress(ValueError):  # macOS has a lower ceiling than the one that it reports.
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1


def _dump(record: Record) -> bytes:
    def known(part: Any) -> Any:
        if not is_dataclass(part):
            return str(part)
        pairs = ((field.name, getattr(part, field.name)) for field in fields(part))
        return {key: value for key, value in pairs if value not in (None, ()) and key not in ("lat", "lon")}

    return json.dumps(record, default=known, separators=(",", ":")).encode()


def _load_picture(stored: dict[str, Any]) -> Picture:
    rebuilt: dict[str, Any] = {
        "path": Path(stored["path"]),
        "sphere": Sphere(**stored["sphere"]) if "sphere" in stored else None,
        "tiles": tuple(tuple(map(Path, row)) for row in stored.get("tiles", ())),
        "faces": tuple(face and Path(face) for face in stored.get("faces", ())),
    }
    return Picture(**stored | rebuilt)
