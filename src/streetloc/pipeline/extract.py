"""From the photos that a user asks about to their raw features."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.features.extraction import load_models
from streetloc.features.local import Extractor, Features
from streetloc.index_build.index import Index, stored_weights
from streetloc.preprocessing.views import FLAT, ViewSpec, load_views, stretched
from streetloc.query.photo import UNSCALED, Scale
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Picture
from streetloc.stopwatch import Stopwatch

Photo = Path | str | Picture


@dataclass(frozen=True)
class Query:
    """A photo's views and their features at each scale. An unreadable photo has an `error` and neither."""

    name: str
    picture: Picture | None = None
    views: Mapping[ViewSpec, Pixels] = field(default_factory=dict)
    features: Mapping[Scale, Mapping[ViewSpec, Features]] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None


class QueryModel:
    """An index's network, loaded on first use. It serves every index with the same `network_of`."""

    def __init__(self, index: Index, device: str, cache: Path | None = None) -> None:
        self.device, self.network, self._cache = device, network_of(index), cache
        self._stored = index.recipe, index.folder, index.manifest
        self._extractors: dict[bool, Extractor] = {}
        self._loading = threading.Lock()

    def extractor(self, *, parallel: bool) -> Extractor:
        """Return the network, set up for one photo at a time or for one on each core."""
        parallel &= self.device.startswith("cpu")
        with self._loading:
            if parallel not in self._extractors:
                recipe, folder, manifest = self._stored
                self._extractors[parallel] = load_models(
                    recipe,
                    stored_weights(folder, manifest),
                    self.device,
                    parallel=parallel,
                    cache=self._cache,
                )
            return self._extractors[parallel]


def network_of(index: Index) -> object:
    """Return a value that is equal for indexes whose features come from the same network."""
    recipe, stored = index.recipe, index.manifest
    return (
        recipe.features,
        recipe.global_descriptor,
        stored.backbone_sha256,
        stored.global_sha256,
        stored.head,
    )


def flat_scales(index: Index) -> tuple[Scale, ...]:
    """Return the scales at which a flat photo is described for this index."""
    shards, scales = index.manifest.shards, index.recipe.verify.scales
    if not scales or not any(shard.panoramas for shard in shards):
        return (UNSCALED,)
    mixed = any(shard.panoramas < shard.pictures for shard in shards)
    return tuple(dict.fromkeys([UNSCALED if mixed else scales[0], *scales[1:]]))


def extract(
    index: Index,
    model: QueryModel,
    photos: Sequence[Photo],
    *,
    parallel: bool = True,
    panorama: bool | None = None,
) -> list[Query]:
    """Decode photos and run the network on them as one batch. `panorama` overrides what the files suggest."""
    queries = [_decode(photo, index, panorama) for photo in photos]
    scales = [_scales(query, index) for query in queries]
    inputs = [
        stretched(view, scale)
        for query, own in zip(queries, scales, strict=True)
        for scale in own
        for view in query.views.values()
    ]
    if not inputs:
        return queries
    extractor, timed = model.extractor(parallel=parallel), Stopwatch()
    with timed("extract"):
        found = iter(extractor(inputs))
    seconds_a_view = timed.seconds["extract"] / len(inputs)
    return [
        replace(
            query,
            features={scale: {frame: next(found) for frame in query.views} for scale in own},
            seconds={**query.seconds, "extract": seconds_a_view * len(own) * len(query.views)},
        )
        for query, own in zip(queries, scales, strict=True)
    ]


def _scales(query: Query, index: Index) -> tuple[Scale, ...]:
    if query.error:
        return ()
    return flat_scales(index) if next(iter(query.views)).slot == FLAT else (UNSCALED,)


def _decode(photo: Photo, index: Index, panorama: bool | None) -> Query:
    name, timed = str(photo.path if isinstance(photo, Picture) else photo), Stopwatch()
    try:
        with timed("decode"):
            picture = photo if isinstance(photo, Picture) else open_picture(Path(photo), panorama=panorama)
            views = load_views(picture, index.recipe.views)
    except InputError as error:
        return Query(name, error=str(error))
    return Query(name, picture, views, seconds=timed.seconds)
