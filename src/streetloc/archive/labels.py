"""The ground truth: class folders, or a table of labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from unicodedata import normalize

import numpy as np

from streetloc.arrays import Mask
from streetloc.errors import InputError
from streetloc.sources.tables.delimited import HEADER_WITHIN_ROWS, SEPARATORS, records

MAX_LABELS = 10_000
_LISTS = frozenset({"label", "labels", "class", "classes", "category", "categories", "tags"})
_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "x"), True) | dict.fromkeys(
    ("", "0", "0.0", "0,0", "false", "no"), False
)


@dataclass(frozen=True)
class Labels:
    """`carried[i, j]` says whether image i has the label `names[j]`. An image may have none."""

    names: list[str]
    carried: Mask

    @property
    def single(self) -> bool:
        """Whether the labels are classes: no image has two."""
        return bool(self.carried.sum(1).max() <= 1)


def read_labels(ids: Sequence[str], table: Path | str | None) -> Labels:
    """Label each image from `table`, or else by the name of its folder."""
    sets = _from_table(ids, Path(table)) if table else [{PurePath(name).parent.name} for name in ids]
    names = sorted(set().union(*sets))
    if len(names) < 2:
        raise InputError(
            f"{table}: it gives fewer than two labels"
            if table
            else "put the images in a folder for each class, or give --labels"
        )
    if len(names) > MAX_LABELS:
        raise InputError(f"{len(names):,} labels is over the limit of {MAX_LABELS:,}")
    columns, carried = {name: n for n, name in enumerate(names)}, np.zeros((len(ids), len(names)), bool)
    for row, own in zip(carried, sets, strict=True):
        row[[columns[name] for name in own]] = True
    return Labels(names, carried)


def _from_table(ids: Sequence[str], table: Path) -> list[set[str]]:
    """Read a column of image names, beside a column of label lists or a column of 0 and 1 for each label."""
    known = _names_of(ids)
    separator, first, column, header = _find_layout(table, known)
    lists = next((n for n, name in enumerate(header) if name.lower() in _LISTS and n != column), None)
    sets: dict[int, set[str]] = {}
    for number, cells in islice(records(table, separator), first, None):
        if "".join(cells[len(header) :]).strip():
            raise InputError(f"{table}: row {number}: it has more cells than the header")
        row = [normalize("NFC", cell).strip() for cell in cells] + [""] * len(header)
        images = known.get(_plain(row[column]), [])
        if len(images) > 1:
            raise InputError(f"{table}: row {number}: several images are named {row[column]}; add the folder")
        if not images:  # A table may cover more images than these.
            continue
        if lists is not None:
            own = {label.strip() for label in re.split("[,;|]", row[lists])} - {""}
        else:
            flags = {name: row[n] for n, name in enumerate(header) if name and n != column}
            if odd := next((name for name, cell in flags.items() if cell.lower() not in _FLAGS), None):
                raise InputError(f"{table}: row {number}: {odd} must be 0 or 1, not {flags[odd]}")
            own = {name for name, cell in flags.items() if _FLAGS[cell.lower()]}
        sets[images[0]] = sets.get(images[0], set()) | own
    return [sets.get(image, set()) for image in range(len(ids))]


def _find_layout(table: Path, known: dict[str, list[int]]) -> tuple[str, int, int, list[str]]:
    """Return the separator, the header's row number, the column that names images, and the header."""
    layouts, failure = [], None
    for separator in SEPARATORS:
        headers: list[tuple[int, list[str]]] = []
        try:
            for number, cells in records(table, separator):
                named = [n for n, cell in enumerate(cells) if _plain(cell) in known]
                if named and headers:
                    first, header = max(headers, key=lambda row: (sum(map(bool, row[1])), -row[0]))
                    # A row's own number can look like the name of an image; its column has no name.
                    column = next((n for n in named if n < len(header) and header[n]), named[0])
                    layouts.append((separator, first, column, header))
                if named:
                    break
                if number <= HEADER_WITHIN_ROWS:
                    headers.append((number, [normalize("NFC", cell).strip() for cell in cells]))
        except InputError as error:
            failure = failure or error
    if not layouts:
        raise failure or InputError(f"{table}: it needs a header, and below it the names of these images")
    separator, first, column, header = max(layouts, key=lambda layout: len(layout[3]))
    if len(set(filter(None, header))) < sum(map(bool, header)):
        raise InputError(f"{table}: row {first}: two columns have the same name")
    return separator, first, column, header


def _names_of(ids: Sequence[str]) -> dict[str, list[int]]:
    """Map every ending of each path, with and without its extension, to the images that have it."""
    known = defaultdict(list)
    for image, name in enumerate(ids):
        parts = _plain(name).split("/")
        endings = {"/".join(parts[start:]) for start in range(len(parts))}
        for ending in endings | {ending.rpartition(".")[0] for ending in endings if "#xywh=" not in name}:
            known[ending].append(image)
    known.pop("", None)
    return known


def _plain(name: str) -> str:
    return normalize("NFC", name).strip().replace("\\", "/").removeprefix("./").casefold()
