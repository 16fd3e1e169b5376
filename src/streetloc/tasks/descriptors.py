"""An image's descriptors, for use outside the pipeline."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streetloc.arrays import Floats
from streetloc.errors import InputError
from streetloc.outputs import check_output, mark, save_output
from streetloc.pipeline.extract import Photo, Query, extract
from streetloc.pipeline.locator import Locator, Photos, each_photo
from streetloc.progress import Progress, silent
from streetloc.query.photo import describe_query
from streetloc.workers import batched, ordered_map

_KIND = "file of descriptors"


@dataclass(frozen=True)
class Descriptors:
    """A flat photo, or one window of a panorama, as an index describes a query. Compare by inner product.

    `vector` is the global descriptor, and empty for a recipe whose features vote. Row i of the other arrays is a
    feature that the filter kept: `points` (n, 2) as fractions of the window's width and height, `local` as the
    index reduces it, `raw` as the network gives it, and `weights` for how static it is.
    """

    photo: str
    yaw_deg: float
    vector: Floats
    points: Floats
    local: Floats
    raw: Floats
    weights: Floats


def describe(locator: Locator, photos: Photos) -> Iterator[Descriptors]:
    """Yield the descriptors of each flat photo, and of each window of a panorama. An unreadable photo raises."""
    index = locator.index
    if len(index.districts) > 1:
        raise InputError(f"{index.folder}: descriptors depend on an index's fit, so name one index")

    def windows(query: Query) -> Iterator[Descriptors]:
        if query.error:
            raise InputError(query.error)
        for own in describe_query(query.features, index.encoder, index.recipe, query.fov_deg):
            points = (own.points + 0.5) / np.array([own.camera.width, own.camera.height], np.float32)
            yield Descriptors(
                query.name, own.camera.yaw_deg, own.pooled, points, own.descriptors, own.raw, own.weights
            )

    def work(batch: list[Photo]) -> list[Descriptors]:
        return [window for query in extract(index, locator.model, batch) for window in windows(query)]

    batches = batched(each_photo(photos), locator.model.extractor(alone=False).batch)
    return (window for found in ordered_map(work, batches) for window in found)


def save_descriptors(
    locator: Locator, photos: Photos, file: Path | str, *, local: bool = False, progress: Progress = silent
) -> int:
    """Save `photos` and `vectors`, a row for each window, as an .npz file. Return the number of rows.

    `local` adds the features: `points`, `local` and `weights`, of which row i owns `offsets[i]:offsets[i + 1]`.
    """
    check_output(file, _KIND)
    names, vectors, features = [], [], []
    for window in progress(describe(locator, photos), "Describing"):
        names.append(window.photo)
        vectors.append(window.vector)
        features += [(window.points, window.local, window.weights)] if local else []
    arrays = {
        "about": np.array(mark(_KIND).encode()),
        "photos": np.array(names),
        "vectors": np.array(vectors),
    }
    if features:
        arrays |= zip(
            ("points", "local", "weights"), map(np.concatenate, zip(*features, strict=True)), strict=True
        )
        arrays["offsets"] = np.cumsum([0, *(len(own[0]) for own in features)])
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    save_output(file, _KIND, content.getvalue())
    return len(names)
