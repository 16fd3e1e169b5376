"""Answering a user's request: many photos at once, each tried again if undoing an edit may help."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict

from streetloc.areas import Area, parse_area
from streetloc.city.streets import views_in
from streetloc.configs.settings import VerifySettings
from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Photo, Query, QueryModel, add_scale, extract
from streetloc.pipeline.locate import Result, Scope, first_pass, locate, second_look
from streetloc.pipeline.restore import RESTORERS, likelier, missing_scale
from streetloc.preprocessing.crops import Edges, check_crop
from streetloc.query.results import check_top
from streetloc.stopwatch import Stopwatch
from streetloc.workers import batched, ordered_map, single_threaded


@dataclass(frozen=True)
class Request:
    """The options of a search.

    `top` candidates are listed, from the area or the named street `near`. `panorama` says what kind of picture it
    is, where its tags and pixels would mislead. `crop` is the part to locate: left, top, right and bottom as
    fractions. `quick` gives the first pass's answer, with no second look and nothing undone.
    """

    top: int = 5
    near: Area | str | None = None
    panorama: bool | None = None
    crop: Edges | None = None
    quick: bool = False

    def __post_init__(self) -> None:
        check_top(self.top)
        if self.crop is not None:
            check_crop(self.crop)

    @property
    def area(self) -> Area | None:
        """The area to search in."""
        return parse_area(self.near, None) if isinstance(self.near, str) else self.near

    def settings(self, index: Index) -> VerifySettings:
        """Return the index's settings, with a shortlist that is long enough for `top` distinct pictures."""
        own = index.recipe.verify
        return replace(
            own, matched=max(own.matched, 3 * self.top), second_look=0 if self.quick else own.second_look
        )


class Options(TypedDict, total=False):
    """`Request`'s fields as keywords."""

    top: int
    near: Area | str | None
    panorama: bool | None
    crop: Edges | None
    quick: bool


def search_all(
    index: Index, model: QueryModel, photos: Sequence[Photo], request: Request
) -> Iterator[Result]:
    """Yield each photo's result in order. One photo has all the cores; several have one each."""
    settings, alone = request.settings(index), len(photos) == 1
    scope = Scope(views_in(index, request.area) if request.area else None)

    def work(batch: Sequence[Photo]) -> list[Result]:
        queries = extract(index, model, batch, alone=alone, panorama=request.panorama, crop=request.crop)
        return [search(index, model, query, settings, scope, alone=alone) for query in queries]

    if alone:
        with single_threaded():
            results = work(photos)
        yield from results
    else:
        for results in ordered_map(work, batched(photos, model.extractor(alone=False).batch)):
            yield from results


def search(
    index: Index,
    model: QueryModel,
    query: Query,
    settings: VerifySettings,
    scope: Scope,
    *,
    alone: bool = False,
) -> Result:
    """Locate a photo as it is. Then undo what seems to have been done to it, and keep what succeeds."""
    first = latest = locate(index, query, settings, scope, alone=alone)
    if not settings.second_look or query.flat_view is None:
        return first

    timed, look = Stopwatch(), partial(second_look, index, settings, alone=alone)
    with timed("restore"), suppress(InputError):  # The file may have gone since it was first read.
        for edit, (undo, choose) in RESTORERS.items():
            if (picture := latest.query.picture) and (restored := undo(index, latest, picture)):
                [other] = extract(index, model, [restored], alone=alone)
                other = replace(other, name=query.name, undone=(*latest.query.undone, edit))
                latest = choose(latest, first_pass(index, other, settings, scope), look)
        if scale := missing_scale(latest):
            other = add_scale(model, latest.query, scale, alone=alone)
            latest = likelier(latest, first_pass(index, other, settings, scope), look)
    # An edit is claimed only when undoing it finds the place.
    return replace(latest if latest.located else first, seconds={**first.seconds, **timed.seconds})
