"""The Python interface to locating."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from streetloc.areas import Circle
from streetloc.errors import InputError
from streetloc.features.runtime import choose_device
from streetloc.index_build.index import read_index
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.extract import Photo, QueryModel
from streetloc.pipeline.locate import join, locate_all
from streetloc.query.results import Location

MAX_TOGETHER = 1800


class Locator:
    """An open index and its model. Keep it to locate many photos; several threads may share it."""

    def __init__(self, index: Path | str, *, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.index = read_index(Path(index))
        self.model = QueryModel(self.index, self.device)

    def locate(
        self, photo: Photo, *, top: int = 5, near: Circle | None = None, panorama: bool | None = None
    ) -> Location:
        """Say where `photo` was taken, with the `top` candidates. An unreadable one has the status `error`.

        `panorama` says what kind of picture it is, where its tags and pixels would mislead.
        """
        [location] = self.locate_all([photo], top=top, near=near, panorama=panorama)
        return location

    def locate_all(
        self,
        photos: Iterable[Photo],
        *,
        top: int = 5,
        near: Circle | None = None,
        panorama: bool | None = None,
    ) -> Iterator[Location]:
        """Yield each photo's location in order, working on several at once."""
        results = locate_all(self.index, self.model, list(photos), top=top, near=near, panorama=panorama)
        return (to_location(self.index, result, top) for result in results)

    def locate_together(
        self,
        photos: Iterable[Photo],
        *,
        top: int = 5,
        near: Circle | None = None,
        panorama: bool | None = None,
    ) -> list[Location]:
        """Locate photos from one spot, or from one walk or drive in the order given, by their joint evidence."""
        listed = list(islice(photos, MAX_TOGETHER + 1))
        if len(listed) > MAX_TOGETHER:
            raise InputError(f"at most {MAX_TOGETHER:,} photos or seconds of video can be located together")
        results = locate_all(self.index, self.model, listed, top=top, near=near, panorama=panorama)
        lean = [replace(result, query=replace(result.query, features={})) for result in results]
        return [to_location(self.index, result, top) for result in join(self.index, lean)]
