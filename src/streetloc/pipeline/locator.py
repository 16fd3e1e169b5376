"""The Python interface to locating."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import IOBase
from itertools import islice
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from streetloc.city.districts import open_index
from streetloc.errors import InputError
from streetloc.features.runtime import choose_device
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.extract import Photo, QueryModel
from streetloc.pipeline.locate import Result, join
from streetloc.pipeline.search import Options, Request, search_all
from streetloc.query.results import Location
from streetloc.sources.photos import list_photos
from streetloc.sources.video import is_video, video_frames

MAX_TOGETHER = 1800
Photos = Photo | Iterable[Photo]


class Locator:
    """An open index, or folder of indexes, and its model. Keep it for many photos; threads may share it."""

    def __init__(self, index: Path | str, *, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.index = open_index(Path(index))
        self.model = QueryModel(self.index, self.device)

    def locate(self, photo: Photo, **options: Unpack[Options]) -> Location:
        """Say where `photo` was taken. An unreadable one has the status `error`.

        The keywords are `top`, `near`, `panorama`, `crop` and `quick`.
        """
        request = Request(**options)
        [result] = search_all(self.index, self.model, [photo], request)
        return to_location(self.index, result, request.top)

    def locate_all(self, photos: Photos, **options: Unpack[Options]) -> Iterator[Location]:
        """Yield each photo's location in order, working on several at once. A folder stands for its images."""
        request = Request(**options)
        results = search_all(self.index, self.model, list(each_photo(photos)), request)
        return (to_location(self.index, result, request.top) for result in results)

    def locate_together(self, photos: Photos, **options: Unpack[Options]) -> list[Location]:
        """Locate photos from one spot, or from one walk or drive in the order given, by their joint evidence."""
        request = Request(**options)
        lean = list(map(without_features, search_all(self.index, self.model, in_sequence(photos), request)))
        return [to_location(self.index, result, request.top) for result in join(self.index, lean)]


def without_features(result: Result) -> Result:
    """Drop the raw features, which are most of a result's memory."""
    return replace(result, query=replace(result.query, features={}))


def in_sequence(photos: Photos) -> list[Photo]:
    """List the photos to locate together, with videos replaced by their frames."""
    parts = (video_frames(p) if isinstance(p, str) and is_video(p) else [p] for p in each_photo(photos))
    listed = list(islice((photo for part in parts for photo in part), MAX_TOGETHER + 1))
    if len(listed) > MAX_TOGETHER:
        raise InputError(f"at most {MAX_TOGETHER:,} photos or seconds of video can be located together")
    return listed


def each_photo(photos: Photos) -> Iterator[Photo]:
    """Yield one photo or each of several, with folders replaced by their images."""
    single = isinstance(photos, str | bytes | IOBase) or (isinstance(photos, np.ndarray) and photos.ndim < 4)
    for photo in [photos] if single or not isinstance(photos, Iterable) else photos:
        yield from list_photos([str(photo)]) if isinstance(photo, Path | str) else [cast("Photo", photo)]
