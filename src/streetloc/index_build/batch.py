"""Batches: the views of whole pictures as named arrays, laid out alike in memory and in a shard.

Each view has any number of rows in a column. Column `c` of view `v` is rows `c.starts[v]:c.starts[v + 1]` of
the array `c`. The column `frames` has instead the rows of each picture: the `ViewSpec` of each view.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Ints
from streetloc.features.walls import measure_walls
from streetloc.preprocessing.views import ViewSpec
from streetloc.sources.record import Record

MEASURED = {"walls": measure_walls}
"""The stored fields that come from a view's pixels alone: each column, and what measures a view's rows."""
RAW = ("descriptors", "xy", "strength", "vector")
"""The columns that hold a sampled view's `Features`."""
Columns = Mapping[str, Sequence[NDArray[Any]]]


class Batch:
    """Reads the arrays that `pack` makes."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays, self._starts = arrays, dict[str, Ints]()

    @cached_property
    def columns(self) -> set[str]:
        """The names of the columns that each view has."""
        return {name for name in self.arrays if f"{name}.starts" in self.arrays} - {"frames", "records"}

    @cached_property
    def _specs(self) -> Ints:
        return self.read("frames")

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Return a range of an array's rows, or all of them."""
        return np.asarray(self.arrays[name][start:stop])

    def starts(self, column: str) -> Ints:
        """Return where the rows of each view begin, and where the last ones end."""
        if column not in self._starts:
            self._starts[column] = self.read(f"{column}.starts")
        return self._starts[column]

    def rows(self, column: str, number: int) -> NDArray[Any]:
        """Return one view's rows of a column, or one picture's rows of `records`."""
        return self.read(column, *self.starts(column)[number : number + 2].tolist())

    def specs(self, picture: int) -> list[ViewSpec]:
        """Return the specs of a picture's views."""
        return [
            ViewSpec(*values)
            for values in self._specs[slice(*self.starts("frames")[picture : picture + 2])].tolist()
        ]

    def views(self, picture: int) -> range:
        """Return the numbers of a picture's views."""
        return range(*self.starts("frames")[picture : picture + 2].tolist())


class Item(NamedTuple):
    """A picture of a batch, and the record to store with it."""

    record: Record
    batch: Batch
    picture: int

    def column(self, name: str) -> list[NDArray[Any]]:
        """Return the rows of each of its views."""
        return [self.batch.rows(name, view) for view in self.batch.views(self.picture)]


def pack(specs: Sequence[Sequence[ViewSpec]], columns: Columns) -> dict[str, NDArray[Any]]:
    """Return the arrays of a batch, given each picture's specs and each view's rows."""
    tables = [np.array([(f.slot, f.width, f.height) for f in own], np.int16) for own in specs]
    arrays = {}
    for name, parts in {**columns, "frames": tables}.items():
        arrays[name] = np.concatenate(parts)
        arrays[f"{name}.starts"] = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    return arrays


def to_items(records: Sequence[Record], specs: Sequence[Sequence[ViewSpec]], columns: Columns) -> list[Item]:
    """Make a batch, and return its pictures."""
    batch = Batch(pack(specs, columns))
    return [Item(record, batch, picture) for picture, record in enumerate(records)]
