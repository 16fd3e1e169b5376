"""Archives and trained models on disk: safetensors files that carry their own description."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from streetloc.drafts import replacing
from streetloc.errors import StoreError

FORMAT = 1
ARCHIVE = "archive"
Arrays = dict[str, NDArray[Any]]


def is_archive(folder: Path) -> bool:
    """Tell an archive from an index of street imagery."""
    return (folder / f"{ARCHIVE}.safetensors").exists()


def write_file(path: Path, kind: str, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Replace `path` in one step."""
    about = json.dumps({"kind": kind, "format": FORMAT, **facts}, default=vars).encode()
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors | {"about": np.frombuffer(about, np.uint8)}))


def read_file(path: Path, kind: str) -> tuple[dict[str, Any], Arrays]:
    """Return the facts and arrays of a file of `kind`, or raise `StoreError`."""
    if not path.is_file():
        raise StoreError(f"{path}: no {kind} here")
    try:
        arrays = load_file(path)
        facts = json.loads(arrays.pop("about").tobytes())
        if facts["kind"] != kind:
            raise KeyError(kind)
    except (SafetensorError, KeyError, ValueError):
        raise StoreError(f"{path} is damaged, or is no {kind}") from None
    if facts["format"] > FORMAT:
        raise StoreError(f"{path}: format {facts['format']} is newer than this streetloc; upgrade it")
    return facts, arrays


@contextmanager
def own_folder(folder: Path, kind: str) -> Iterator[None]:
    """Hold the lock of a folder that is new, or that only ever held a `kind`."""
    lock = folder / f"{kind}.lock"
    names = {path.name for path in folder.glob("[!.]*")}
    if folder.is_file() or (names and not names & {lock.name, f"{kind}.safetensors"}):
        raise StoreError(f"{folder} holds other files; name a new folder for the {kind}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock, timeout=0):
            yield
    except Timeout:
        raise StoreError(f"{folder}: another process is writing here") from None
