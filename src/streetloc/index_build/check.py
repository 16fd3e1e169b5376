"""Finding the damaged and missing files of an index."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streetloc.errors import StoreError
from streetloc.index_build.files import is_sound
from streetloc.index_build.manifest import DRAFT, Manifest, on_latest, read_manifest
from streetloc.index_build.shards import Shard
from streetloc.progress import Progress, silent
from streetloc.workers import ordered_map


@dataclass(frozen=True)
class CheckReport:
    """`damaged` maps a file's name in the index to what is wrong, and `remedy` says what to do next.

    `moved_images` counts the source images that are not where they were. The index answers without them.
    """

    files: int
    damaged: dict[str, str]
    remedy: str | None
    moved_images: int = 0
    note: str | None = None

    @property
    def ok(self) -> bool:
        """Whether every file is sound."""
        return not self.damaged


def check(index: Path | str, *, progress: Progress = silent) -> CheckReport:
    """Read every file of an index and compare it with the hash in its name. Nothing is changed."""
    folder = Path(index)

    def examine(manifest: Manifest) -> CheckReport:
        names = manifest.files()
        damaged = _find_damage(folder, names, progress)
        if (folder / DRAFT).exists() and not _is_draft_sound(folder, progress) and (folder / DRAFT).exists():
            damaged[DRAFT] = "part of this unfinished refit is damaged or missing"
        if damaged and read_manifest(folder) != manifest:
            raise StoreError("a writer has replaced the manifest")
        steps = filter(None, [f"`streetloc repair {folder}`", rebuild_command(folder, manifest, damaged)])
        remedy = f"restore these files from a copy, or run {' and then '.join(steps)}"
        sound = (Shard(folder / file.name) for file in manifest.shards if file.name not in damaged)
        pictures = (item.record.picture for shard in sound for item in shard.items())
        moved = [picture.label for picture in pictures if not all(map(os.path.isfile, picture.files))]
        note = moved and (
            f"{len(moved):,} source images have moved or gone, such as {moved[0]}. Evidence and second looks "
            f"need them; run `streetloc relink {folder} FOLDER`"
        )
        return CheckReport(len(names), damaged, remedy if damaged else None, len(moved), note or None)

    return on_latest(folder, examine)


def rebuild_command(folder: Path, manifest: Manifest, damaged: Iterable[str]) -> str | None:
    """Return the build that makes up for files that were dropped, if one is needed."""
    lost = set(damaged) - {manifest.cells, DRAFT}
    refit = " --refit" if lost & {manifest.fit, manifest.head} else ""
    roads = " --roads FILE" if manifest.roads in lost else ""
    return f"`streetloc build {folder} SOURCE...{roads}{refit}` with all its sources" if lost else None


def _is_draft_sound(folder: Path, progress: Progress) -> bool:
    def examine(draft: Manifest) -> None:
        if _find_damage(folder, draft.files(), progress):
            raise StoreError("the draft is damaged")

    try:
        on_latest(folder, examine, DRAFT)
    except StoreError:
        return False
    return True


def _find_damage(folder: Path, names: list[str], progress: Progress) -> dict[str, str]:
    def fault(name: str) -> str | None:
        try:
            return None if is_sound(name, (folder / name).read_bytes()) else "its content has changed"
        except FileNotFoundError:
            return "missing"
        except PermissionError as error:  # The file may well be sound, and a repair would drop it.
            raise StoreError(f"{folder / name}: {error.strerror}") from None
        except OSError as error:
            return f"unreadable ({error.strerror})"

    faults = progress(ordered_map(fault, names), "Checking", len(names))
    return {name: found for name, found in zip(names, faults, strict=True) if found}
