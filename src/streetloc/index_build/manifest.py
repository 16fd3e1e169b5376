"""The manifest: the one file that says which others make up an index. Reading it imports nothing heavy."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streetloc.errors import StoreError

FORMAT = 1
LIVE = "manifest.json"
DRAFT = "draft.json"
"""A refit's manifest, until it is complete enough to replace the live one."""


@dataclass(frozen=True)
class ShardFile:
    """A shard's path in the index folder, and what it holds."""

    name: str
    pictures: int
    panoramas: int
    views: int


@dataclass(frozen=True)
class Manifest:
    """File names are relative to the index folder, and made from the SHA-256 of their content.

    `sample` holds raw features until the fit is frozen. `removed_ids` are hashes, and `removed_areas` are
    (lat, lon, radius in metres).
    """

    recipe: dict[str, Any]
    backbone_sha256: str
    format: int = FORMAT
    head: str | None = None
    fit: str | None = None
    frozen: bool = False
    roads: str | None = None
    cells: str | None = None
    spacing_m: float = 10.0
    shards: list[ShardFile] = field(default_factory=list)
    sample: list[ShardFile] = field(default_factory=list)
    removed_ids: list[str] = field(default_factory=list)
    removed_areas: list[list[float]] = field(default_factory=list)

    def files(self) -> list[str]:
        """List every file that the manifest needs."""
        singles = (self.head, self.fit, self.roads, self.cells)
        return [name for name in singles if name] + [shard.name for shard in self.shards + self.sample]


def read_manifest(folder: Path, name: str = LIVE) -> Manifest:
    """Read a manifest, or raise `StoreError`."""
    try:
        values = json.loads((folder / name).read_bytes())
        if values["format"] > FORMAT:
            raise StoreError(
                f"{folder}: index format {values['format']} is newer than this streetloc; upgrade it"
            )
        lists = {key: [ShardFile(**shard) for shard in values[key]] for key in ("shards", "sample")}
        manifest = Manifest(**values | lists)
        if any(Path(file).is_absolute() or ".." in Path(file).parts for file in manifest.files()):
            raise ValueError("it names a file outside the index")
    except (FileNotFoundError, NotADirectoryError):
        raise StoreError(f"{folder}: no index here; make one with `streetloc build`") from None
    except OSError as error:
        raise StoreError(f"{folder / name}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{folder / name} is damaged ({error}); restore it, or build a new index") from None
    return manifest
