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
_YES = re.compile(r"1([.,]0+)?(e\+?0+)?|true|yes|x", re.IGNORECASE)
_NO = re.compile(r"(0([.,]0+)?(e\+?0+)?|false|no)?", re.IGNORECASE)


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
    sets: list[set[str]] = [set() for _ in ids]
    flaws, flagged = dict[str, str](), set[str]()
    for number, cells in islice(records(table, separator), first, None):
        if "".join(cells[len(header) :]).strip():
            raise InputError(f"{table}: row {number}: it has more cells than the header")
        row = [*map(_tidy, cells), *[""] * len(header)]
        images = known.get(_plain(row[column]), [])
        if len(images) > 1:
            raise InputError(f"{table}: row {number}: several images are named {row[column]}; add the folder")
        if images and lists is not None:
            sets[images[0]] |= {label.strip() for label in re.split("[,;|]", row[lists])} - {""}
        elif images:  # A table may cover more images than these.
            for name, cell in (
                (name, row[n]) for n, name in enumerate(header) if name and n != column and row[n]
            ):
                sets[images[0]] |= {name} if _YES.fullmatch(cell) else set()
                if _YES.fullmatch(cell) or _NO.fullmatch(cell):
                    flagged.add(name)
                else:
                    flaws[name] = (
                        flaws.get(name) or f"{table}: row {number}: {name} must be 0 or 1, not {cell}"
                    )
    # A column without a single 0 or 1 holds remarks.
    if flaw := next((flaw for name, flaw in flaws.items() if name in flagged or not flagged), None):
        raise InputError(flaw)
    return sets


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
                    headers.append((number, [_tidy(cell) for cell in cells]))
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
    return _tidy(name).replace("\\", "/").removeprefix("./").casefold()


def _tidy(cell: str) -> str:
    return " ".join(normalize("NFKC", cell).replace("\0", "").split())
