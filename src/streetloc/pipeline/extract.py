"""From the photos that a user asks about to their raw features."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.features.extraction import load_models
from streetloc.features.local import Extractor, Features
from streetloc.index_build.index import Index, stored_weights
from streetloc.preprocessing.crops import Edges, crop_picture, in_memory
from streetloc.preprocessing.views import FLAT, ViewSpec, assumed_focal_px, load_views, stretched
from streetloc.query.photo import UNSCALED, Scale
from streetloc.sources.decode import open_picture
from streetloc.sources.limits import MAX_IMAGE_BYTES
from streetloc.sources.record import Picture
from streetloc.stopwatch import Stopwatch

Photo = Path | str | Picture | bytes | IO[bytes] | Image.Image | Pixels
"""A file by its name, its content or an open handle; or a decoded image, whose array is RGB or grey bytes."""


@dataclass(frozen=True)
class Query:
    """A photo's views and their features at each scale. An unreadable photo has an `error` and neither."""

    name: str
    picture: Picture | None = None
    views: Mapping[ViewSpec, Pixels] = field(default_factory=dict)
    features: Mapping[Scale, Mapping[ViewSpec, Features]] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None
    undone: tuple[str, ...] = ()

    @property
    def flat_view(self) -> Pixels | None:
        """The only view of a flat photo."""
        return next((view for spec, view in self.views.items() if spec.slot == FLAT), None)

    @property
    def fov_deg(self) -> float | None:
        """A flat photo's horizontal angle, where its focal length is known."""
        if self.picture is None or self.picture.sphere or not self.picture.focal_px:
            return None
        return math.degrees(2 * math.atan(self.picture.width / 2 / self.picture.focal_px))


class QueryModel:
    """An index's network, loaded on first use. It serves every index with the same `network_of`."""

    def __init__(self, index: Index, device: str, cache: Path | None = None) -> None:
        self.device, self.network, self._cache = device, network_of(index), cache
        self._stored = index.recipe, index.districts[0].folder, index.manifest
        self._extractors: dict[bool, Extractor] = {}
        self._loading = threading.Lock()

    def extractor(self, *, alone: bool) -> Extractor:
        """Return the network, set up for one photo at a time or for one on each core."""
        parallel = not alone and self.device.startswith("cpu")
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
    alone: bool = False,
    panorama: bool | None = None,
    crop: Edges | None = None,
) -> list[Query]:
    """Decode photos and run the network on them as one batch. `panorama` overrides what the files suggest."""
    queries = [_decode(photo, index, panorama, crop) for photo in photos]
    scales = [_scales(query, index) for query in queries]
    inputs = [
        stretched(view, scale)
        for query, own in zip(queries, scales, strict=True)
        for scale in own
        for view in query.views.values()
    ]
    if not inputs:
        return queries
    extractor, timed = model.extractor(alone=alone), Stopwatch()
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


def add_scale(model: QueryModel, query: Query, scale: Scale, *, alone: bool) -> Query:
    """Describe a photo at one more scale."""
    found = model.extractor(alone=alone)([stretched(view, scale) for view in query.views.values()])
    return replace(query, features={**query.features, scale: dict(zip(query.views, found, strict=True))})


def _scales(query: Query, index: Index) -> tuple[Scale, ...]:
    if query.error:
        return ()
    return flat_scales(index) if query.flat_view is not None else (UNSCALED,)


def _decode(photo: Photo, index: Index, panorama: bool | None, crop: Edges | None) -> Query:
    name, timed = photo_name(photo), Stopwatch()
    try:
        with timed("decode"):
            picture = (
                photo
                if isinstance(photo, Picture)
                else open_picture(Path(name), _content(photo), panorama=panorama)
            )
            if crop:
                focal_px = picture.focal_px or assumed_focal_px(picture.width, picture.height)
                picture = crop_picture(replace(picture, focal_px=focal_px), crop)
            views = load_views(picture, index.recipe.views)
    except InputError as error:
        return Query(name, error=str(error))
    return Query(name, picture, views, seconds=timed.seconds)


def photo_name(photo: Photo) -> str:
    """Return a photo's path, or `<image>` for one that has none."""
    if isinstance(photo, Picture):
        return photo.label
    return str(photo if isinstance(photo, Path | str) else getattr(photo, "name", "<image>"))


def _content(photo: Photo) -> bytes | None:
    """Return a photo that is held in memory as a file's content."""
    if isinstance(photo, Path | str):
        return None
    if isinstance(photo, np.ndarray):
        if (
            photo.dtype != np.uint8
            or photo.ndim < 2
            or photo.shape[2:] not in ((), (3,), (4,))
            or not photo.size
        ):
            raise InputError(
                f"an array must be (height, width, 3) uint8 in RGB, not {photo.shape} {photo.dtype}"
            )
        photo = Image.fromarray(photo)
    if isinstance(photo, Image.Image):
        return in_memory(ImageOps.exif_transpose(photo).convert("RGB"))
    content = photo.read(MAX_IMAGE_BYTES + 1) if hasattr(photo, "read") else photo
    if not isinstance(content, bytes | bytearray | memoryview):
        raise InputError(
            f"a photo is a path, bytes, a binary file, a PIL image or an array, not {type(photo).__name__}"
        )
    return bytes(content)
