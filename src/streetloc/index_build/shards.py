"""Shards: batches in immutable safetensors files, with each picture's record and position."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from streetloc.index_build.batch import Batch, Item, pack
from streetloc.index_build.files import reporting_damage
from streetloc.sources.record import Picture, Record, Sphere


def shard_arrays(items: Sequence[Item]) -> dict[str, NDArray[Any]]:
    """Return the arrays of a shard that holds `items`."""
    names = set.intersection(*(item.batch.columns for item in items))
    columns = {name: [rows for item in items for rows in item.column(name)] for name in names}
    columns["records"] = [np.frombuffer(_dump(item.record), np.uint8) for item in items]
    lat_lon = np.array([(item.record.lat, item.record.lon) for item in items], np.float64)
    return pack([item.batch.specs(item.picture) for item in items], columns) | {"lat_lon": lat_lon}


class Shard(Batch):
    """A memory-mapped shard. It stays readable when a writer deletes its file."""

    def __init__(self, path: Path) -> None:
        with reporting_damage(path):
            self.path, self._size = path, path.stat().st_size
            file = safe_open(path, "numpy")
            super().__init__({name: file.get_slice(name) for name in file.offset_keys()})
        self.lat_lon, self.view_counts = self.read("lat_lon"), np.diff(self.starts("frames"))
        self.view_count = int(self.view_counts.sum())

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
