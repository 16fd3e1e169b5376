"""What an archive holds: image files, and tiles of GeoTIFFs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from streetloc.archive.rasters import Window, cut_tiles, is_geotiff, read_window
from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.preprocessing.stitching import load_pixels
from streetloc.preprocessing.views import check_shape
from streetloc.sources.decode import open_picture
from streetloc.sources.folders import Walk
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record
from streetloc.sources.scan import scan
from streetloc.sources.tables.table import READERS


@dataclass(frozen=True, slots=True)
class Item:
    """An image, or the `window` (left, top, width, height) of one. The position is that of its centre."""

    path: str
    window: Window | None = None
    lat: float | None = None
    lon: float | None = None

    @property
    def id(self) -> str:
        """The path, with a tile's window as a media fragment."""
        return f"{self.path}#xywh={','.join(map(str, self.window))}" if self.window else self.path


def list_items(sources: Sequence[Path], tile_px: int, stride_px: int) -> Iterator[Item | Problem]:
    """Yield what folders, files and tables of positions hold. A `tile_px` of 0 leaves GeoTIFFs whole."""
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        if source.is_file() and source.suffix.lower() in READERS:
            for row in scan(source.resolve(), SourceOptions(keep_outliers=True)):
                yield Item(str(row.picture.path), None, row.lat, row.lon) if isinstance(row, Record) else row
            continue
        # Aerial tiles are named by column and row, as a panorama's are, but must not be stitched.
        walk = Walk(SourceOptions(), tables=False, parts=False)
        for entry in walk.entries(source.absolute()) if source.is_dir() else [source.absolute()]:
            if isinstance(entry, Problem):
                yield entry
            else:
                yield from _items_of(entry if isinstance(entry, Path) else entry.path, tile_px, stride_px)


def load_item(item: Item, min_pixels: int) -> Pixels | Problem:
    """Return an item's pixels, smaller where that is cheaper."""
    path = Path(item.path)
    try:
        if is_geotiff(path):
            return read_window(path, item.window, min_pixels)
        picture = open_picture(path, panorama=False)
        check_shape(picture)
        return load_pixels(picture, min_pixels)
    except InputError as error:
        return _problem(path, error)


def _items_of(path: Path, tile_px: int, stride_px: int) -> Iterator[Item | Problem]:
    if not tile_px or not is_geotiff(path):
        yield Item(str(path))
        return
    try:
        yield from (Item(str(path), *tile) for tile in cut_tiles(path, tile_px, stride_px))
    except InputError as error:
        yield _problem(path, error)


def _problem(path: Path, error: InputError) -> Problem:
    reason = getattr(error, "reason", "unusable image")
    return Problem(path, reason, str(error).removeprefix(f"{path}: "))
