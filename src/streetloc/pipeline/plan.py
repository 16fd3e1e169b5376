"""Deciding what a build adds, updates and leaves out."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from streetloc.arrays import Mask
from streetloc.configs.settings import ViewSettings
from streetloc.errors import InputError
from streetloc.geodesy import distance_m
from streetloc.index_build.manifest import Manifest
from streetloc.preprocessing.views import load_views
from streetloc.sources.fingerprints import picture_fingerprint
from streetloc.sources.record import Problem, Record
from streetloc.stores import refuse_shrinking

_SAME_PLACE_M = 25


@dataclass(frozen=True)
class Plan:
    """`revised` maps an indexed id to its new record, or to None where its pixels have changed."""

    offered: list[Record] = field(default_factory=list)
    candidates: list[Record] = field(default_factory=list)
    revised: dict[str, Record | None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def scramble(text: str) -> str:
    """Hash an id, to order pictures at random but repeatably, and to remember a removal without the name."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]


def plan_build(
    found: Iterable[Record | Problem],
    indexed: Sequence[Record],
    manifest: Manifest,
    views: ViewSettings,
    *,
    exclusive: bool = False,
) -> Plan:
    """Sort what the sources hold against what the index holds. If `exclusive`, it keeps nothing else."""
    plan = Plan()
    offered = _admit(found, manifest, plan)
    plan.offered.extend(offered.values())
    plan.revised.update(dict.fromkeys(_superseded_frames(indexed, plan.offered)))
    if exclusive:
        plan.revised.update((record.id, None) for record in _missing(indexed, plan.offered))
    indexed = [record for record in indexed if record.id not in plan.revised]
    by_content = {record.fingerprint: record for record in indexed}
    by_id = {record.id: record for record in indexed}
    by_origin = {_origin(record): record for record in indexed}
    for record in offered.values():
        old = by_content.get(record.fingerprint)
        holder = by_id.get(record.id, old)
        if holder is not old and holder and not _is_edit(holder, record, offered):
            plan.problems.append(_repeated_id(record, holder))
        elif old == record:
            plan.counts["unchanged"] += 1
        elif old and old.picture.sphere == record.picture.sphere and holder is old:
            plan.revised[old.id] = record
            plan.counts["updated"] += 1
        else:
            edited = by_origin.get(_origin(record))
            outdated = [old, holder, None if edited and edited.fingerprint in offered else edited]
            _replace([gone for gone in outdated if gone], record, views, plan)
    return plan


def refuse_to_shrink(held: Sequence[Record], remaining: Sequence[Record]) -> None:
    """Raise `InputError` unless each image in `held`, or a new version of it, is among `remaining`."""
    refuse_shrinking([record.picture.label for record in _missing(held, remaining)], len(held), "index")


def unreadable(record: Record, error: InputError) -> Problem:
    """Describe a picture whose header was sound but whose pixels are not."""
    return Problem(
        record.picture.path, "unreadable image", str(error).removeprefix(f"{record.picture.path}: ")
    )


def within(records: Sequence[Record], areas: Sequence[Sequence[float]]) -> Mask:
    """Say which records lie in any of the areas, each (lat, lon, radius in metres)."""
    lats, lons = np.array([record.lat for record in records]), np.array([record.lon for record in records])
    inside = np.zeros(len(records), bool)
    for lat, lon, radius_m in areas:
        inside |= distance_m(lat, lon, lats, lons) <= radius_m
    return inside


def _admit(found: Iterable[Record | Problem], manifest: Manifest, plan: Plan) -> dict[str, Record]:
    """Return the records by fingerprint, less repeats and those that were removed."""
    removed = set(manifest.removed_ids)
    by_content: dict[str, Record] = {}
    by_id: dict[str, Record] = {}
    items = list(found)
    plan.problems.extend(item for item in items if isinstance(item, Problem))
    records = [item for item in items if isinstance(item, Record)]
    for record, in_removed_area in zip(records, within(records, manifest.removed_areas), strict=True):
        if record.fingerprint in by_content:
            plan.counts["duplicates"] += 1
        elif record.id in by_id:
            plan.problems.append(_repeated_id(record, by_id[record.id]))
        elif in_removed_area or (removed and {scramble(record.id), scramble(record.fingerprint)} & removed):
            plan.counts["removed"] += 1
        else:
            by_content[record.fingerprint] = by_id[record.id] = record
    return by_content


def _superseded_frames(held: Sequence[Record], records: Sequence[Record]) -> set[str]:
    """Return the ids of frames whose video now gives other frames, as it does once its track is corrected."""
    videos = {record.picture.path for record in records if record.picture.time_s is not None}
    chosen = {record.fingerprint for record in records}
    stale = (old for old in held if old.picture.path in videos and old.fingerprint not in chosen)
    # Camera cards repeat paths, so the file must still be the one that the frame came from.
    return {old.id for old in stale if picture_fingerprint(old.picture) == old.fingerprint}


def _missing(held: Sequence[Record], records: Sequence[Record]) -> list[Record]:
    by_content, by_id = {r.fingerprint: r for r in records}, {r.id: r for r in records}
    origins, superseded = set(map(_origin, records)), _superseded_frames(held, records)
    return [
        old
        for old in held
        if old.fingerprint not in by_content
        and old.id not in superseded
        and _origin(old) not in origins
        and not (old.id in by_id and _is_edit(old, by_id[old.id], by_content))
    ]


def _origin(record: Record) -> tuple[str, float, float]:
    """Camera cards repeat paths, so only a file that is also at the same place is an edit of the old one."""
    return record.picture.label, record.lat, record.lon


def _is_edit(old: Record, new: Record, offered: dict[str, Record]) -> bool:
    """Tell a changed image from another one that a second table happens to give the same id."""
    near = distance_m(old.lat, old.lon, new.lat, new.lon) <= _SAME_PLACE_M
    return old.fingerprint not in offered and (old.picture.path == new.picture.path or bool(near))


def _replace(outdated: list[Record], record: Record, views: ViewSettings, plan: Plan) -> None:
    try:
        if outdated:  # A damaged copy must not cost the index its sound one.
            load_views(record.picture, views)
    except InputError as error:
        plan.problems.append(unreadable(record, error))
    else:
        plan.revised.update(dict.fromkeys(old.id for old in outdated))
        plan.candidates.append(record)


def _repeated_id(record: Record, holder: Record) -> Problem:
    return Problem(
        record.picture.path, "repeated id", f"{holder.picture.label} already has the id {record.id}"
    )
