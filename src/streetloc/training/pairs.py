"""Ground or drone photos with their overhead images, as CVUSA and University-1652 lay them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.files import is_image_name
from streetloc.sources.tables.delimited import records


@dataclass(frozen=True)
class Pairs:
    """Photo i was taken at `tiles[places[i]]`. Some tiles may have no photo."""

    photos: list[Path]
    places: list[int]
    tiles: list[Path]


def read_pairs(data: Path, view: str) -> tuple[Pairs, Pairs]:
    """Return the training and the test pairs. `view` is `ground` or `drone`."""
    if (data / "splits").is_dir():
        return _listed(data, "train-19zl.csv"), _listed(data, "val-19zl.csv")
    if (data / "train" / "satellite").is_dir():
        kind = "street" if view == "ground" else "drone"
        return (
            _by_place(data / "train" / kind, data / "train" / "satellite"),
            _by_place(data / "test" / f"query_{kind}", data / "test" / "gallery_satellite"),
        )
    raise InputError(f"{data}: it has neither CVUSA's splits/ nor University-1652's train/satellite/")


def _listed(data: Path, name: str) -> Pairs:
    table, tiles, photos, places = data / "splits" / name, dict[Path, int](), [], []
    for number, cells in records(table, ","):
        paths = [cell.strip() for cell in cells[:2]]
        if not any(paths):
            continue
        if len(paths) < 2 or not all(is_image_name(Path(path).name) for path in paths):
            raise InputError(
                f"{table}: row {number}: it must start with an overhead image, a comma and a photo"
            )
        places.append(tiles.setdefault(data / paths[0], len(tiles)))
        photos.append(data / paths[1])
    return Pairs(photos, places, list(tiles))


def _by_place(photos: Path, tiles: Path) -> Pairs:
    overhead = {tile.parent.name: tile for tile in reversed(list(_images(tiles)))}
    numbers = {place: number for number, place in enumerate(overhead)}
    paired = [photo for photo in _images(photos) if photo.parent.name in numbers]
    if not paired:
        raise InputError(f"{photos}: it holds no folder of photos that {tiles} also has")
    return Pairs(paired, [numbers[photo.parent.name] for photo in paired], list(overhead.values()))


def _images(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.glob("*/*")) if is_image_name(path.name))
