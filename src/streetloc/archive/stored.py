"""A stored archive: one file in a folder, replaced in one step."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from streetloc.archive.files import FILE, KIND
from streetloc.archive.items import Item
from streetloc.features.whole_images import ImageEncoder
from streetloc.tensor_files import Arrays, read_tensors, save_tensors


@dataclass(frozen=True)
class StoredArchive:
    """`arrays` holds those of a `Space`, and with `cross_view` that model's weights and each tile's sectors."""

    encoder: ImageEncoder
    items: list[Item]
    arrays: Arrays
    cross_view: dict[str, Any] | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Open an archive."""
        facts, arrays = read_tensors(folder / FILE, KIND)
        items = [
            Item(facts["paths"][n], window and tuple(window), *place) for n, window, *place in facts["items"]
        ]
        return cls(ImageEncoder(**facts["backbone"]), items, arrays, facts["cross_view"])

    def save(self, folder: Path) -> None:
        """Replace what the folder held."""
        paths = {path: n for n, path in enumerate(dict.fromkeys(item.path for item in self.items))}
        rows = [(paths[item.path], item.window, item.lat, item.lon) for item in self.items]
        facts = {"backbone": self.encoder, "paths": list(paths), "items": rows, "cross_view": self.cross_view}
        save_tensors(folder / FILE, KIND, self.arrays, **facts)
