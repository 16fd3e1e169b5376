"""Shards: immutable safetensors files that hold whole pictures.

A view is a few named columns, each with any number of rows. Column `c` of view `v` is rows
`c.starts[v]:c.starts[v + 1]` of the tensor `c`.
"""

import json
import math
import os
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from streetloc.arrays import Ints
from streetloc.index_build.files import reporting_damage
from streetloc.index_build.manifest import ShardFile
from streetloc.preprocessing.views import Frame
from streetloc.sources.record import Picture, Record, Sphere

View = dict[str, NDArray[Any]]
_SPARE_FILES = 256


@dataclass(frozen=True)
class Entry:
    """One picture in a shard."""

    record: Record
    views: Mapping[Frame, View]


def shard_arrays(entries: Sequence[Entry]) -> dict[str, NDArray[Any]]:
    """Return the tensors of a shard that holds `entries`."""
    views = [view for entry in entries for view in entry.views.values()]
    columns = {name: [view[name] for view in views] for name in views[0]}
    columns["records"] = [np.frombuffer(_dump(entry.record), np.uint8) for entry in entries]
    columns["frames"] = [np.array([(f.slot, f.width, f.height) for f in e.views], np.int16) for e in entries]
    arrays = {"lat_lon": np.array([(entry.record.lat, entry.record.lon) for entry in entries], np.float64)}
    for name, parts in columns.items():
        arrays[name] = np.concatenate(parts)
        arrays[f"{name}.starts"] = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    return arrays


class Shard:
    """Reads rows from an open file, which stays valid when a writer deletes it.

    A memory map would keep every page that a query has touched, until the process held the whole index.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with reporting_damage(path):
            self._file, self._seeking = path.open("rb", buffering=0), threading.Lock()
            weakref.finalize(self, self._file.close)
            with safe_open(path, "numpy"):  # This checks the header against the file's length.
                header = self._file.read(int.from_bytes(self._file.read(8), "little"))
            self._tensors = {
                name: (
                    _to_dtype(found["dtype"]),
                    found["shape"],
                    self._file.tell() + found["data_offsets"][0],
                )
                for name, found in json.loads(header).items()
            }
            self.starts: dict[str, Ints] = {
                name.removesuffix(".starts"): self.column(name)
                for name in self._tensors
                if name.endswith(".starts")
            }
            self.lat_lon = self.column("lat_lon")
            self.view_count = int(self.starts["frames"][-1])

    def __len__(self) -> int:
        return len(self.lat_lon)

    def record(self, picture: int) -> Record:
        """Return a picture's record."""
        lat, lon = self.lat_lon[picture].tolist()
        with reporting_damage(self.path):
            values = json.loads(self.rows("records", picture).tobytes())
            values.pop("altitude_m", None)  # Format 1 may hold it, and nothing reads it.
            return Record(picture=_load_picture(values.pop("picture")), lat=lat, lon=lon, **values)

    def frames(self, picture: int) -> list[Frame]:
        """Return the frames of a picture's views."""
        return [Frame(*values) for values in self.rows("frames", picture).tolist()]

    def entry(self, picture: int) -> Entry:
        """Return all that is stored of a picture."""
        names = sorted(self.starts.keys() - {"records", "frames"})
        views = enumerate(self.frames(picture), int(self.starts["frames"][picture]))
        return Entry(self.record(picture), {f: {n: self.rows(n, view) for n in names} for view, f in views})

    def rows(self, column: str, number: int) -> NDArray[Any]:
        """Return one view's rows of a column, or one picture's rows of `records` or `frames`."""
        return self._read(column, *self.starts[column][number : number + 2].tolist())

    def column(self, name: str) -> NDArray[Any]:
        """Return a whole column."""
        return self._read(name, 0, self._tensors[name][1][0])

    def _read(self, name: str, start: int, stop: int) -> NDArray[Any]:
        dtype, (length, *row), offset = self._tensors[name]
        if 0 <= start <= stop <= length:
            array = np.empty((stop - start, *row), dtype)
            offset += start * math.prod(row) * dtype.itemsize
            if sys.platform == "win32":
                with self._seeking:
                    self._file.seek(offset)
                    count = self._file.readinto(array.data)
            else:
                count = os.preadv(self._file.fileno(), [array.data], offset)
            if count == array.nbytes:
                return array
        with reporting_damage(self.path):
            raise ValueError(f"it lacks rows of {name}")


def open_shards(folder: Path, files: Sequence[ShardFile]) -> list[Shard]:
    """Open shards, first raising the limit on open files if it would not let two such indexes be open."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := 2 * len(files) + _SPARE_FILES):
            with suppress(ValueError):  # macOS has a lower ceiling than the one that it reports.
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
    return [Shard(folder / file.name) for file in files]


def _to_dtype(name: str) -> np.dtype[Any]:
    """Read a safetensors type, such as U8 or F16."""
    return np.dtype(f"<{name[0].lower()}{int(name[1:]) // 8}")


def _dump(record: Record) -> bytes:
    def known(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value not in (None, ()) and key not in ("lat", "lon")}

    return json.dumps(asdict(record, dict_factory=known), default=str, separators=(",", ":")).encode()


def _load_picture(stored: dict[str, Any]) -> Picture:
    return Picture(
        Path(stored["path"]),
        stored["width"],
        stored["height"],
        Sphere(**stored["sphere"]) if "sphere" in stored else None,
        tiles=tuple(tuple(map(Path, row)) for row in stored.get("tiles", ())),
        faces=tuple(face and Path(face) for face in stored.get("faces", ())),
    )
