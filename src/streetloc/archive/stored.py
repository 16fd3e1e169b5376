"""A stored archive: one file in a folder, replaced in one step."""

from pathlib import Path
from typing import Any

from streetloc.archive.backbone import Backbone
from streetloc.archive.files import ARCHIVE, Arrays, read_file, write_file
from streetloc.archive.items import Item
from streetloc.archive.space import Space

FILE = f"{ARCHIVE}.safetensors"


class StoredArchive:
    """`arrays` also holds the cross-view model and each tile's sectors, if it was built with one."""

    def __init__(self, folder: Path) -> None:
        facts, self.arrays = read_file(folder / FILE, ARCHIVE)
        self.backbone = Backbone(**facts["backbone"])
        self.cross_view: dict[str, Any] | None = facts["cross_view"]
        self.items = [
            Item(facts["paths"][path], window and tuple(window), *place)
            for path, window, *place in facts["items"]
        ]
        self.space = Space(self.arrays)
        del self.arrays["codes"]


def write_archive(
    folder: Path, backbone: Backbone, items: list[Item], arrays: Arrays, cross_view: dict[str, Any] | None
) -> None:
    """Write what `StoredArchive` reads."""
    paths = {path: number for number, path in enumerate(dict.fromkeys(item.path for item in items))}
    rows = [(paths[item.path], item.window, item.lat, item.lon) for item in items]
    facts = {"backbone": backbone, "paths": list(paths), "items": rows, "cross_view": cross_view}
    write_file(folder / FILE, ARCHIVE, facts, arrays)
