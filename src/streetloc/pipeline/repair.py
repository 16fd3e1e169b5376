"""Dropping an index's damaged files, so that the rest answers and a build can make up for them."""

from dataclasses import dataclass, replace
from pathlib import Path

from streetloc.index_build.check import check, rebuild_command
from streetloc.index_build.manifest import DRAFT, read_manifest
from streetloc.index_build.store import writing
from streetloc.pipeline.writer import Writer
from streetloc.progress import Progress, silent


@dataclass(frozen=True)
class RepairSummary:
    """`next_step` is the build that completes the repair, if one is needed."""

    damaged_files: int
    images_dropped: int
    next_step: str | None


def repair(index: Path | str, *, progress: Progress = silent) -> RepairSummary:
    """Drop the files that `check` finds damaged. Their images come back with the next build."""
    folder = Path(index)
    with writing(folder, create=False) as store:
        damaged, before = check(folder, progress=progress).damaged, read_manifest(folder)
        if DRAFT in damaged:
            (folder / DRAFT).unlink()
        sound = replace(
            before,
            shards=[shard for shard in before.shards if shard.name not in damaged],
            sample=[shard for shard in before.sample if shard.name not in damaged],
            cells=None if before.cells in damaged else before.cells,
            roads=None if before.roads in damaged else before.roads,
        )
        writer = Writer(store, sound, progress)
        unsampled = set()
        if sound.sample != before.sample:  # The next fit encodes the sample alone, and would lose these.
            unsampled = set(writer.records(sound.shards)) - set(writer.records(sound.sample))
        writer.revise(dict.fromkeys(record.id for record in unsampled))
        if before.fit not in damaged:
            writer.list_cells()
        dropped = before.images - writer.manifest.images
        return RepairSummary(len(damaged), dropped, rebuild_command(folder, before, damaged))
