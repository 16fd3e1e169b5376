"""Taking images out of an index for good."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streetloc.areas import Circle
from streetloc.errors import InputError
from streetloc.index_build.manifest import DRAFT, LIVE
from streetloc.index_build.store import writing
from streetloc.pipeline.plan import scramble, within
from streetloc.pipeline.writer import Writer
from streetloc.progress import Progress, silent


@dataclass(frozen=True)
class RemoveSummary:
    """How many images went, and how large the index now is."""

    removed: int
    total_images: int
    total_views: int


def remove(
    index: Path | str,
    ids: str | Iterable[str] = (),
    *,
    near: Circle | None = None,
    progress: Progress = silent,
) -> RemoveSummary:
    """Delete the images with these `ids`, and all within `near`. Later builds leave them out.

    An id that the index never held is an error, and then nothing is deleted.
    """
    wanted = {ids} if isinstance(ids, str) else set(ids)
    if not wanted and near is None:
        raise InputError("name the ids to remove, or an area")
    areas = [[near.lat, near.lon, near.radius_m]] if near else []
    with writing(Path(index), create=False) as store:
        # The draft goes first, so that whatever has left the live index cannot come back with a refit.
        writers = [
            Writer(store, found, progress, name) for name in (DRAFT, LIVE) if (found := store.read(name))
        ]
        live, before = writers[-1], writers[-1].manifest
        held = [record for w in writers for record in w.records(w.manifest.shards + w.manifest.sample)]
        known = set(before.removed_ids)
        if unknown := sorted(name for name in wanted - {r.id for r in held} if scramble(name) not in known):
            raise InputError(f"{index} holds no image with the id {unknown[0]}; nothing was removed")
        gone = [r for r, inside in zip(held, within(held, areas), strict=True) if inside or r.id in wanted]
        changes = {
            "removed_ids": sorted(known | {scramble(name) for r in gone for name in (r.id, r.fingerprint)}),
            "removed_areas": before.removed_areas + [a for a in areas if a not in before.removed_areas],
        }
        leaving = {record.id for record in gone}
        removed = sum(record.id in leaving for record in live.records(before.shards))
        for writer in writers:
            writer.revise(dict.fromkeys(leaving), **changes)
            # The codebooks of a small index are little more than copies of its features.
            if writer.manifest.fit and not writer.manifest.frozen:
                writer.refit()
            writer.list_cells()
        return RemoveSummary(removed, live.manifest.images, live.manifest.views)
