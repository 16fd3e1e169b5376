"""Answering a user's request: many photos at once, each tried again if undoing an edit may help."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypedDict

from streetloc.areas import Area, parse_area
from streetloc.city.streets import views_in
from streetloc.configs.settings import VerifySettings
from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Photo, Query, QueryModel, extract
from streetloc.pipeline.locate import SURE_FROM, Result, Scope, locate
from streetloc.pipeline.restore import RESTORERS
from streetloc.preprocessing.crops import Edges, check_crop
from streetloc.query.results import check_top
from streetloc.stopwatch import Stopwatch
from streetloc.workers import batched, ordered_map, single_threaded

# Facades and arcades are often symmetric, so a claim of mirroring needs such gains, and this many keypoints.
_MIRROR_GAIN, _MIRROR_STRENGTH, _MIRROR_KEYPOINTS = 20, 0.8, 12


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

    timed = Stopwatch()
    with timed("restore"), suppress(InputError):  # The file may have gone since it was first read.
        for edit, restore in RESTORERS.items():
            picture, status = latest.query.picture, latest.estimate.confidence.status
            # A symmetric facade can be located in a mirror too, and then the user should still hear of it.
            wanted = status != "located" or edit == "mirroring"
            if wanted and picture and (restored := restore(index, latest, picture)):
                [other] = extract(index, model, [restored], alone=alone)
                other = replace(other, name=query.name, undone=(*latest.query.undone, edit))
                # Keypoints that vouch for the photo as it is have to be outnumbered.
                vouched = _count_keypoints(latest) >= _MIRROR_KEYPOINTS
                result = locate(index, other, settings, scope, alone=alone, even_if_sure=vouched)
                latest = result if _is_better(result, latest, edit) else latest
    # An edit is claimed only when undoing it finds the place.
    best = latest if latest.estimate.confidence.status == "located" else first
    return replace(best, seconds={**first.seconds, **timed.seconds})


def _is_better(restored: Result, before: Result, edit: str) -> bool:
    """Say whether undoing an edit helped enough to go on from there."""
    new, old = restored.estimate.confidence, before.estimate.confidence
    if edit != "mirroring":
        return new.odds > old.odds
    gain = restored.estimate.features.get("strength", 0) - before.estimate.features.get("strength", 0)
    # Odds level off once a photo is located, but the match's strength does not.
    likelier = old.status == new.status == "located" or new.odds > _MIRROR_GAIN * old.odds
    if gain < _MIRROR_STRENGTH or not likelier:
        return False
    if restored.ranking[0].keypoints is None:
        return new.place >= SURE_FROM
    return _count_keypoints(restored) >= max(_MIRROR_KEYPOINTS, 2 * _count_keypoints(before))


def _count_keypoints(result: Result) -> int:
    pairs = result.ranking[0].keypoints if result.ranking else None
    return 0 if pairs is None else len(pairs)
