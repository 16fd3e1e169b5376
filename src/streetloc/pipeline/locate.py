"""Locating photos: extract, filter, shortlist, match, verify, estimate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from streetloc.areas import Circle
from streetloc.arrays import Mask
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Photo, Query, QueryModel, extract
from streetloc.query import confidence
from streetloc.query.photo import describe_query
from streetloc.query.pose import Pose, estimate_pose
from streetloc.query.ranking import Ranked, rank
from streetloc.query.results import check_top
from streetloc.query.shortlist import shortlist
from streetloc.query.together import rank_together
from streetloc.query.verification import match, verify
from streetloc.stopwatch import Stopwatch
from streetloc.workers import batched, ordered_map, single_threaded


@dataclass(frozen=True)
class Result:
    """All that was found out about a photo. `seconds` is the time of each stage."""

    query: Query
    ranking: Sequence[Ranked]
    pose: Pose | None
    confidence: float
    seconds: Mapping[str, float]


def locate(index: Index, query: Query, settings: VerifySettings, area: Mask | None = None) -> Result:
    """Estimate where a photo was taken, among the views in `area`."""
    timed = Stopwatch()
    with timed("filter"):
        windows = describe_query(query.features, index.encoder, index.recipe)
    with timed("shortlist"):
        hits = [shortlist(index, window, settings.matched, area) for window in windows]
    with timed("match"):
        matches = [match(index, *pair, settings) for pair in zip(windows, hits, strict=True)]
    with timed("verify"):
        ranking = rank([verify(own, settings) for own in matches], index.lat_lon, settings)
    with timed("estimate"):
        pose, chance = _estimate(index, query, ranking, settings.calibration)
    return Result(query, ranking, pose, chance, {**query.seconds, **timed.seconds})


def _estimate(
    index: Index, query: Query, ranking: Sequence[Ranked], calibration: Sequence[float]
) -> tuple[Pose | None, float]:
    if not ranking:
        return None, 0.0
    pose = estimate_pose(index, ranking, query.views)
    measured = confidence.signs(ranking, index.lat_lon, pose)
    verified = ranking[0].matches[0].inliers.any()
    return pose, confidence.confidence(measured, calibration, index.manifest.views) if verified else 0.0


def locate_all(
    index: Index,
    model: QueryModel,
    photos: Sequence[Photo],
    *,
    top: int = 5,
    near: Circle | None = None,
    panorama: bool | None = None,
) -> Iterator[Result]:
    """Yield each photo's result in order, working on several at once."""
    settings, area = settings_for(index, top), index.views_within(near) if near else None

    def work(batch: Sequence[Photo]) -> list[Result]:
        queries = extract(index, model, batch, parallel=len(photos) > 1, panorama=panorama)
        return [locate(index, query, settings, area) for query in queries]

    if len(photos) == 1:
        with single_threaded():
            results = work(photos)
        yield from results
    else:
        for results in ordered_map(work, batched(photos, model.extractor(parallel=True).batch)):
            yield from results


def join(index: Index, results: Sequence[Result]) -> list[Result]:
    """Rank consecutive photos again, with the evidence of those before and after each one."""
    if sum(bool(result.ranking) for result in results) < 2:
        return list(results)
    rankings = rank_together([result.ranking for result in results], index.lat_lon)
    calibration = index.recipe.verify.together_calibration
    return [
        Result(result.query, ranking, *_estimate(index, result.query, ranking, calibration), result.seconds)
        for result, ranking in zip(results, rankings, strict=True)
    ]


def settings_for(index: Index, top: int) -> VerifySettings:
    """Return the index's settings, with a shortlist that is long enough for `top` distinct pictures."""
    check_top(top)
    return replace(index.recipe.verify, matched=max(index.recipe.verify.matched, 3 * top))
