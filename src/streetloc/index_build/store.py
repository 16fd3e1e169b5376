"""Changing an index: one writer at a time adds new files, then replaces the manifest in one step."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save

from streetloc.errors import StoreError
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, ShardFile, read_manifest
from streetloc.index_build.shards import Entry, shard_arrays

NAME_DIGITS = 20
_LOCK = "writer.lock"
_PARTIAL = "partial.tmp"
_OWN_FILE = re.compile(rf"[a-z]+-[0-9a-f]{{{NAME_DIGITS}}}\.safetensors|{re.escape(_PARTIAL)}")


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Turn a failure to read an index's files into a `StoreError`."""
    try:
        yield
    except (FileNotFoundError, SafetensorError) as error:
        raise StoreError(f"{folder} is damaged ({error}); run `streetloc check` on it") from error


class Store:
    """An index folder whose lock is held."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, name: str) -> Manifest | None:
        """Return the manifest `name`, if there is one."""
        return read_manifest(self.folder, name) if (self.folder / name).exists() else None

    def add(self, kind: str, arrays: Mapping[str, NDArray[Any]]) -> str:
        """Write a file named for `kind` and its content, and return the name."""
        content = save({key: np.ascontiguousarray(array) for key, array in arrays.items()})
        name = f"{kind}-{hashlib.sha256(content).hexdigest()[:NAME_DIGITS]}.safetensors"
        self._write(name, content)
        return name

    def add_shard(self, folder: str, entries: Sequence[Entry]) -> ShardFile:
        """Write a shard into `shards` or `sample`."""
        name = self.add(f"{folder}/views", shard_arrays(entries))
        panoramas = sum(entry.record.picture.sphere is not None for entry in entries)
        return ShardFile(name, len(entries), panoramas, sum(len(entry.views) for entry in entries))

    def commit(self, manifest: Manifest, name: str = LIVE) -> None:
        """Make `manifest` the live one or the draft. A new live one outdates the draft."""
        self._write(name, json.dumps(asdict(manifest), indent=1).encode())
        if name == LIVE:
            (self.folder / DRAFT).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Delete the files of ours that no manifest needs."""
        needed = {file for name in (LIVE, DRAFT) if (found := self.read(name)) for file in found.files()}
        for path in (path for part in (".", "shards", "sample") for path in (self.folder / part).glob("*")):
            if _OWN_FILE.fullmatch(path.name) and path.relative_to(self.folder).as_posix() not in needed:
                with suppress(PermissionError):  # Windows, while a reader has it open.
                    path.unlink()

    def _write(self, name: str, content: bytes) -> None:
        path, partial = self.folder / name, self.folder / _PARTIAL
        path.parent.mkdir(exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        if os.name == "posix":
            directory = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Hold the lock of the index in `folder`, which may be new or empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.glob("[!.]*")}
        if names and not names & {LIVE, _LOCK}:
            raise StoreError(f"{folder} holds other files; the first argument is a new folder for the index")
        with FileLock(folder / _LOCK, timeout=0), reporting_damage(folder):
            store = Store(folder)
            if names and not store.read(LIVE) and any((folder / "shards").glob("*")):
                raise StoreError(f"{folder / LIVE} is missing; restore it, or build in a new folder")
            try:
                yield store
            finally:
                store.sweep()
    except Timeout:
        raise StoreError(f"{folder}: another process is writing to this index") from None
    except OSError as error:
        raise StoreError(
            f"{folder}: {error.strerror or error}; the last committed index is unharmed"
        ) from error
