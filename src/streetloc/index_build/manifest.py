"""The manifest: the one file that says which others make up an index. Reading it imports nothing heavy."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streetloc.errors import StoreError

FORMAT = 2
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

    `sample` holds raw features until the fit is frozen, and was drawn from `fitted_views` views.
    `removed_ids` are hashes, and `removed_areas` are (lat, lon, radius in metres).
    """

    recipe: dict[str, Any]
    backbone_sha256: str
    format: int = FORMAT
    backbone_revision: str = ""
    global_sha256: str = ""
    head: str | None = None
    fit: str | None = None
    frozen: bool = False
    fitted_views: int = 0
    roads: str | None = None
    cells: str | None = None
    spacing_m: float = 10.0
    shards: list[ShardFile] = field(default_factory=list)
    sample: list[ShardFile] = field(default_factory=list)
    removed_ids: list[str] = field(default_factory=list)
    removed_areas: list[list[float]] = field(default_factory=list)
    calibration: dict[str, Any] | None = None

    @property
    def images(self) -> int:
        """How many pictures the index holds."""
        return sum(shard.pictures for shard in self.shards)

    @property
    def views(self) -> int:
        """How many views the index holds."""
        return sum(shard.views for shard in self.shards)

    @property
    def outgrown(self) -> bool:
        """Whether most views came too late to be drawn for the fit, which may therefore not suit them."""
        return self.frozen and self.views > 2 * self.fitted_views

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
        if values["format"] == 1:
            values["backbone_sha256"], _, values["global_sha256"] = str(values["backbone_sha256"]).partition(
                "+"
            )
        lists = {key: [ShardFile(**shard) for shard in values[key]] for key in ("shards", "sample")}
        manifest = Manifest(**values | lists)
        if any(Path(file).is_absolute() or ".." in Path(file).parts for file in manifest.files()):
            raise ValueError("it names a file outside the index")
        if not {"name", "features", "filter"} <= set(manifest.recipe):
            raise ValueError("its recipe is incomplete")
    except FileNotFoundError, NotADirectoryError:
        if inner := next(folder.glob(f"*/{LIVE}"), None):
            raise StoreError(f"{folder}: no index here; name one inside it, such as {inner.parent}") from None
        raise StoreError(f"{folder}: no index here; make one with `streetloc build`") from None
    except OSError as error:
        raise StoreError(f"{folder / name}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        remedy = "restore it, or build a new index" if name == LIVE else "delete it"
        raise StoreError(f"{folder / name} is damaged ({error}); {remedy}") from None
    return manifest


def on_latest[T](folder: Path, read: Callable[[Manifest], T], name: str = LIVE) -> T:
    """Call `read` on the manifest, and again if it fails because a writer has swept its files away."""
    while True:
        manifest = read_manifest(folder, name)
        try:
            return read(manifest)
        except StoreError:
            if read_manifest(folder, name) == manifest:
                raise
