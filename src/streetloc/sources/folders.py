"""Finding the images in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.claims import SourceImage
from streetloc.sources.files import is_image_name
from streetloc.sources.limits import MAX_FOLDER_DEPTH
from streetloc.sources.options import SourceOptions
from streetloc.sources.part_names import group_parts
from streetloc.sources.parts import are_separate_photos
from streetloc.sources.record import Problem
from streetloc.sources.tables.columns import NotAnImageTableError
from streetloc.sources.tables.table import Table
from streetloc.sources.video import VIDEO_SUFFIXES, is_video

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information"})
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".geojson", ".parquet", ".geoparquet")
_RAW = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2")
UNSTITCHED = (".360", ".insp", ".insv")
_NOT_IMAGES = (*_RAW, *UNSTITCHED, *VIDEO_SUFFIXES, ".bmp", ".gif", ".jp2", ".jxl")


def unsupported(path: Path) -> Problem:
    """Say what to do with a file in a format that is not read."""
    advice = "stitch it in the camera's app" if path.suffix.lower() in UNSTITCHED else "export it as JPEG"
    return Problem(path, "unsupported format", advice)


class Walk:
    """One pass through folders, which meets each folder once however many links lead to it."""

    def __init__(
        self, options: SourceOptions, *, tables: bool = True, parts: bool = True, videos: bool = False
    ) -> None:
        self._table_suffixes = _TABLE_SUFFIXES if tables else ()
        self._options, self._parts, self._videos = options, parts, videos
        self._visited: set[tuple[int, int] | Path] = set()
        self._listed: set[int] = set()

    def entries(self, folder: Path, depth: int = 0) -> Iterator[SourceImage | Problem]:
        """Yield the rows of the folder's table, then its other images by name, then its subfolders'."""
        if depth > MAX_FOLDER_DEPTH:
            yield Problem(folder, "unreadable folder", f"it is nested over {MAX_FOLDER_DEPTH} folders deep")
            return
        try:
            files, folders = self._list(folder)
        except OSError as error:
            yield Problem(folder, "unreadable folder", str(error.strerror).lower())
            return
        if "manifest.json" in files and "shards" in folders:
            return
        yield from self._table_rows(
            folder, [name for name in files if name.lower().endswith(self._table_suffixes)]
        )
        images = [name for name in files if is_image_name(name)]
        yield from self._images(folder, images)
        if others := [name for name in files if name.lower().endswith(_NOT_IMAGES)]:
            # A raw file or a live photo's clip beside its JPEG is no loss.
            stems = {name.rpartition(".")[0] for name in images}
            for path in (folder / name for name in others if name.rpartition(".")[0] not in stems):
                yield SourceImage(path) if self._videos and is_video(path) else unsupported(path)
        for name in folders:
            yield from self.entries(folder / name, depth + 1)

    def _list(self, folder: Path) -> tuple[list[str], list[str]]:
        status = folder.stat()
        # Some network drives number no files.
        identity = (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()
        files: list[str] = []
        folders: list[str] = []
        if identity not in self._visited:
            self._visited.add(identity)
            with os.scandir(folder) as listing:
                for item in listing:
                    if not item.name.startswith((".", "~$")) and item.name not in _SYSTEM_FOLDERS:
                        is_folder = os.path.isdir(item) if item.is_symlink() else item.is_dir()  # noqa: PTH112
                        (folders if is_folder else files).append(item.name)
        return sorted(files), sorted(folders)

    def _table_rows(self, folder: Path, names: list[str]) -> Iterator[SourceImage | Problem]:
        tables = []
        for name in names:
            try:
                tables.append(Table(folder / name, self._options, found=True))
            except NotAnImageTableError:
                continue
            except InputError as error:
                yield Problem(folder / name, "unusable table", str(error).removeprefix(f"{folder / name}: "))
        if len(tables) > 1:
            listed = ", ".join(table.path.name for table in tables)
            yield Problem(folder, "several tables", f"none of {listed} was used; give one as the source")
        elif tables:
            inside = os.path.join(_spelling(folder), "")  # noqa: PTH118
            for item in tables[0].entries():
                paths = (
                    item.parts.files.values() if isinstance(item, SourceImage) and item.parts else [item.path]
                )
                self._listed.update(hash(_spelling(path)) for path in paths)
                if f"{_spelling(item.path)}{os.sep}".startswith(inside):
                    yield item

    def _images(self, folder: Path, names: list[str]) -> Iterator[SourceImage]:
        if self._listed:
            names = [name for name in names if hash(_spelling(folder / name)) not in self._listed]
        taken: set[str] = set()
        for parts in group_parts(folder, names) if self._parts else ():
            if not are_separate_photos(parts):
                taken.update(path.name for path in parts.files.values())
                yield SourceImage(parts.stem, parts=parts)
        yield from (SourceImage(folder / name) for name in names if name not in taken)


def _spelling(path: Path) -> str:
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100 - resolving links would cost a call per level.
