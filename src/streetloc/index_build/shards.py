"""Shards: immutable safetensors files that hold whole pictures.

A view is a few named columns, each with any number of rows. Column `c` of view `v` is rows
`c.starts[v]:c.starts[v + 1]` of the tensor `c`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from streetloc.arrays import Ints
from streetloc.preprocessing.views import Frame
from streetloc.sources.record import Picture, Record, Sphere

View = dict[str, NDArray[Any]]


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
    """Reads a shard through a memory map, which stays valid when a writer deletes the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = safe_open(path, "numpy")
        self.starts: dict[str, Ints] = {
            key.removesuffix(".starts"): self._file.get_tensor(key)
            for key in self._file.keys()  # noqa: SIM118 - it is no dictionary.
            if key.endswith(".starts")
        }
        self.lat_lon = self._file.get_tensor("lat_lon")
        self.view_count = int(self.starts["frames"][-1])

    def __len__(self) -> int:
        return len(self.lat_lon)

    def record(self, picture: int) -> Record:
        """Return a picture's record."""
        values = json.loads(self.rows("records", picture).tobytes())
        stored = values.pop("picture")
        lat, lon = self.lat_lon[picture].tolist()
        return Record(picture=_load_picture(stored), lat=lat, lon=lon, **values)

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
        start, stop = self.starts[column][number : number + 2].tolist()
        tensor = self._file.get_slice(column)
        if start == stop:  # safetensors refuses an empty slice.
            return np.asarray(self._file.get_tensor(column)[:0])
        return np.asarray(tensor[start:stop])

    def column(self, name: str) -> NDArray[Any]:
        """Return a whole column."""
        return np.asarray(self._file.get_tensor(name))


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
