"""Changing an index: one writer at a time adds new files, then replaces the manifest in one step."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from streetloc.drafts import remove_drafts, rename, replace_file
from streetloc.errors import StoreError
from streetloc.index_build.files import NAME, name_for
from streetloc.index_build.files import reporting_damage as reporting_damage
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, read_manifest
from streetloc.stores import locked

_LOCK = "writer.lock"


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
        name = name_for(kind, content)
        self._write(name, content)
        return name

    def commit(self, manifest: Manifest, name: str = LIVE) -> None:
        """Make `manifest` the live one or the draft."""
        self._write(name, json.dumps(manifest, default=vars, indent=1).encode())

    def promote(self) -> None:
        """Make the draft the live manifest."""
        rename(self.folder / DRAFT, self.folder / LIVE)

    def sweep(self) -> None:
        """Delete the files of ours that no manifest needs."""
        needed = {file for name in (LIVE, DRAFT) if (found := self.read(name)) for file in found.files()}
        for part in (".", "shards", "sample"):
            remove_drafts(self.folder / part)
        for path in (path for part in (".", "shards", "sample") for path in (self.folder / part).glob("*")):
            if NAME.fullmatch(path.name) and path.relative_to(self.folder).as_posix() not in needed:
                with suppress(PermissionError):  # Windows, while a reader has it open.
                    path.unlink()

    def _write(self, name: str, content: bytes) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        replace_file(self.folder / name, content)


@contextmanager
def writing(folder: Path, *, create: bool = True) -> Iterator[Store]:
    """Hold the lock of the index in `folder`, which with `create` may be new or empty."""
    try:
        if not create or (folder / LIVE).exists():
            read_manifest(folder)  # What is not an index of ours must not even get a lock file.
        elif any((folder / "shards").glob("views-*")):
            # A first build commits its sample before it writes a shard, so these files belonged to a manifest.
            raise StoreError(f"{folder / LIVE} is missing; restore it, or build in a new folder")
        with locked(folder / _LOCK, "index", main_file=LIVE):
            store = Store(folder)
            try:
                yield store
            finally:
                store.sweep()
    except OSError as error:
        unharmed = "; the last committed index is unharmed" if os.path.exists(folder / LIVE) else ""  # noqa: PTH110
        raise StoreError(f"{error.filename or folder}: {error.strerror or error}{unharmed}") from error
