"""A folder of indexes, searched as one. Each district describes and matches a photo by its own fit."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streetloc.arrays import Mask
from streetloc.errors import StoreError
from streetloc.index_build.index import Index, read_index
from streetloc.index_build.manifest import LIVE, read_manifest
from streetloc.query.verification import Match

MAX_DISTRICTS = 200


class Districts(Index):
    """Several indexes of one recipe, whose pictures and views are numbered one district after another."""

    def __init__(self, folder: Path, members: Sequence[Index]) -> None:
        first, self._members = members[0], list(members)
        for other in members:
            if _kind(other) != _kind(first):
                raise StoreError(
                    f"{other.folder} and {first.folder} were built with different recipes or weights, so their "
                    "matches do not compare; run `streetloc build --refit --recipe NAME` on one, or move it away"
                )
        self.folder, self.recipe, self.encoder = folder, first.recipe, first.encoder
        self.manifest = replace(first.manifest, shards=[f for own in members for f in own.manifest.shards])
        self._number([shard for own in members for shard in own.shards])
        self._picture_starts = np.cumsum([0, *(len(own.lat_lon) for own in members)])

    @property
    def districts(self) -> list[Index]:
        """The indexes in the folder."""
        return self._members

    def holder(self, picture: int, /) -> Index:
        """Return the district that a picture is in."""
        return self._members[int(self._picture_starts.searchsorted(picture, "right")) - 1]


def index_folders(folder: Path) -> list[Path]:
    """Return the indexes in a folder of them, or else the folder itself."""
    found = [] if (folder / LIVE).exists() else sorted(folder.glob(f"[!.]*/{LIVE}"))
    if len(found) > MAX_DISTRICTS:
        raise StoreError(f"{folder} holds {len(found):,} indexes, and at most {MAX_DISTRICTS} are searched")
    # A district whose first build has stored nothing yet must not stop the others.
    ready = [file.parent for file in found if read_manifest(file.parent).shards]
    return ready or [file.parent for file in found[:1]] or [folder]


def open_index(folder: Path, previous: Index | None = None) -> Index:
    """Open an index or a folder of them. Whatever is unchanged since `previous` is kept."""
    known = {own.folder: own for own in previous.districts} if previous else {}
    members = [
        old if (old := known.get(own)) and old.manifest == read_manifest(own) else read_index(own, old)
        for own in index_folders(folder)
    ]
    if previous and members == previous.districts:
        return previous
    return members[0] if members[0].folder == folder else Districts(folder, members)


def commit_id(index: Index) -> str:
    """Return a name that changes whenever the index does."""
    manifests = "".join(repr(own.manifest) for own in index.districts)
    return hashlib.sha256(manifests.encode()).hexdigest()[:16]


def split_views(index: Index, views: Mask | None) -> list[Mask | None]:
    """Cut a mask over all views into one for each district."""
    ends = np.cumsum([len(own.picture_of_view) for own in index.districts])
    return [None] * len(ends) if views is None else list(np.split(views, ends[:-1]))


def merge_matches(
    index: Index, found: Sequence[Sequence[Sequence[Match]]], count: int, area: Mask | None
) -> list[Sequence[Match]]:
    """Turn each district's matches with each query window into those that one shortlist would have given."""
    if len(found) == 1:
        return list(found[0])
    merged: list[Sequence[Match]] = []
    for by_district in zip(*found, strict=True):
        matches, first = [], 0
        for district, own in zip(index.districts, by_district, strict=True):
            for match in own:
                window = replace(match.window, picture=int(index.picture_of_view[first + match.view]))
                matches.append(replace(match, view=first + match.view, window=window))
            first += len(district.picture_of_view)
        matches.sort(key=lambda match: -match.similarity)
        inside = [match for match in matches if area is None or area[match.view]]
        merged.append(inside[:count] + [m for m in matches[:count] if area is not None and not area[m.view]])
    return merged


def _kind(index: Index) -> object:
    recipe, stored = index.recipe, index.manifest
    settings = recipe.views, recipe.features, recipe.global_descriptor, recipe.local, recipe.search
    return settings, recipe.filter.keep, stored.backbone_sha256, stored.global_sha256, stored.head
