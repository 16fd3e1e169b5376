"""Reading the descriptors and rankings that another method saved."""

import csv
from collections import defaultdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from streetloc.errors import InputError
from streetloc.sources.files import open_file
from streetloc.sources.limits import MAX_TABLE_BYTES
from streetloc.tasks.scoring import Vectors


def read_vectors(path: Path) -> Vectors:
    """Read an .npy matrix, or an .npz file with the arrays `photos` and `vectors`."""
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        by_name = defaultdict(list)
        with stored:
            if sum(entry.file_size for entry in stored.zip.infolist()) > 4 * MAX_TABLE_BYTES:
                raise InputError(f"{path}: over {4 * MAX_TABLE_BYTES // 10**9} GB unpacked; save it as .npy")
            for name, vector in zip(stored["photos"].astype(str), stored["vectors"], strict=True):
                by_name[str(name)].append(vector)
    except ValueError, KeyError, TypeError, EOFError, BadZipFile:
        raise InputError(
            f"{path}: neither an .npy matrix nor an .npz file of `photos` and `vectors`"
        ) from None
    return by_name


def read_rankings(path: Path) -> dict[str, list[str]]:
    """Read lines that name a query and then its references, parted by tabs, semicolons, commas or else spaces."""
    with open_file(path, max_bytes=MAX_TABLE_BYTES) as (file, _):
        content = file.read()
    rankings = {}
    try:
        lines = [
            line.strip() for line in content.decode("utf-8-sig").splitlines() if not line.startswith("#")
        ]
        delimiter = next((mark for mark in "\t;," if any(mark in line for line in lines)), " ")
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if names := [cell.strip() for cell in cells if cell.strip()]:
                if names[0] in rankings:
                    raise InputError(f"{path}: the query {names[0]} has two lines")
                rankings[names[0]] = names[1:]
    except UnicodeError, csv.Error:
        raise InputError(f"{path}: save the rankings as UTF-8 text") from None
    return rankings
