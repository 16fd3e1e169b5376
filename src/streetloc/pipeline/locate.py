"""Locating photos: extract, filter, shortlist, match, verify, estimate, and look again if unsure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from streetloc.arrays import Mask
from streetloc.city.districts import merge_matches, split_views
from streetloc.configs.settings import VerifySettings
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Query
from streetloc.query.calibration import calibration_of
from streetloc.query.confidence import Confidence, confidence, confidence_features
from streetloc.query.photo import QueryFeatures, describe_query
from streetloc.query.pose import Pose, estimate_pose
from streetloc.query.ranking import Ranked, rank
from streetloc.query.second_look import look_again
from streetloc.query.shortlist import Hit, shortlist
from streetloc.query.together import rank_together
from streetloc.query.verification import Match, match, verify
from streetloc.stopwatch import Stopwatch
from streetloc.workers import ordered_map

# Between these chances of the place, a second look can change the answer.
HOPELESS_BELOW, SURE_FROM = 0.03, 0.97


@dataclass(frozen=True)
class Scope:
    """Masks over an index's views, or None for all. The answer lies in `area`, and its rivals in `searched`."""

    area: Mask | None = None
    searched: Mask | None = None


EVERYWHERE = Scope()


@dataclass(frozen=True)
class Estimate:
    """The pose that a ranking gives, its confidence features, and the chances that follow from them."""

    pose: Pose | None = None
    features: Mapping[str, float] = field(default_factory=dict)
    confidence: Confidence = field(default_factory=Confidence)


@dataclass(frozen=True)
class Result:
    """All that was found out about a photo. `ranking` is of the area, and `overall` of all that was searched.

    `better_outside` is a credible match that beats the area's best. `first_pass` is the estimate that a second
    look replaced, and `seconds` the time of each stage.
    """

    query: Query
    scope: Scope
    overall: Sequence[Ranked]
    ranking: Sequence[Ranked]
    estimate: Estimate
    better_outside: Ranked | None
    first_pass: Estimate | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)

    @property
    def located(self) -> bool:
        """Whether the place is likely enough to be claimed."""
        return self.estimate.confidence.status == "located"


def locate(
    index: Index, query: Query, settings: VerifySettings, scope: Scope = EVERYWHERE, *, alone: bool = False
) -> Result:
    """Estimate where a photo was taken. If it is `alone`, the second look may use every core."""
    return second_look(index, settings, first_pass(index, query, settings, scope), alone=alone)


def first_pass(index: Index, query: Query, settings: VerifySettings, scope: Scope) -> Result:
    """Answer from the index alone."""
    timed = Stopwatch()
    scopes = map(Scope, split_views(index, scope.area), split_views(index, scope.searched), strict=True)
    found = [
        _match(own, query, settings, part, timed) for own, part in zip(index.districts, scopes, strict=True)
    ]
    matches = merge_matches(index, found, settings.matched, scope.area)
    with timed("verify"):
        ranking = rank([verify(own, settings, scope.area) for own in matches], index.lat_lon, settings)
    with timed("estimate"):
        result = conclude(index, query, ranking, scope)
    return replace(result, seconds={**query.seconds, **timed.seconds})


def second_look(
    index: Index, settings: VerifySettings, first: Result, *, alone: bool, even_if_sure: bool = False
) -> Result:
    """Match the keypoints of the area's leading candidates and their chief rivals, if the place is in doubt."""
    result, timed = first, Stopwatch()
    count, photo, chance = settings.second_look, first.query.flat_view, first.estimate.confidence.place
    with timed("second look"):
        if count and photo is not None and chance >= HOPELESS_BELOW and (even_if_sure or chance < SURE_FROM):
            chosen = {one.picture: one for one in (*first.ranking[:count], *first.overall[: count // 2])}
            ranking = look_again(
                index, photo, first.overall, [*chosen.values()], ordered_map if alone else map
            )
            result = replace(conclude(index, first.query, ranking, first.scope), first_pass=first.estimate)
    return replace(result, seconds={**first.seconds, **timed.seconds})


def conclude(index: Index, query: Query, overall: Sequence[Ranked], scope: Scope) -> Result:
    """Estimate the pose from the candidates in the area, and its confidence from all of them."""

    def estimate(ranking: Sequence[Ranked]) -> Estimate:
        if not ranking:
            return Estimate()
        pose = estimate_pose(index, ranking, query.views)
        verified = ranking[0].matches[0].inliers.any()
        features = confidence_features(index, ranking[0], overall, pose) if verified else {}
        weights = calibration_of(index.holder(ranking[0].picture)).weights
        return Estimate(pose, features, confidence(features, weights))

    inside = [ranked for ranked in overall if scope.area is None or scope.area[ranked.matches[0].view]]
    beaten = overall and (not inside or inside[0] is not overall[0])
    outside = overall[0] if beaten and estimate(overall).confidence.status != "no_match" else None
    return Result(query, scope, overall, inside, estimate(inside), outside)


def join(index: Index, results: Sequence[Result]) -> list[Result]:
    """Rank consecutive photos again, with the evidence of those before and after each one."""
    if sum(bool(result.overall) for result in results) < 2:
        return list(results)
    rankings = rank_together([result.overall for result in results], index.lat_lon)
    return [conclude(index, r.query, ranking, r.scope) for r, ranking in zip(results, rankings, strict=True)]


def _match(
    index: Index, query: Query, settings: VerifySettings, scope: Scope, timed: Stopwatch
) -> list[list[Match]]:
    """Return the shortlist's matches with each window of the query: the steps that depend on an index's fit."""
    with timed("filter"):
        windows = describe_query(query.features, index.encoder, index.recipe, query.fov_deg)
    with timed("shortlist"):
        hits = [_shortlist(index, window, settings.matched, scope) for window in windows]
    with timed("match"):
        return [match(index, *pair, settings) for pair in zip(windows, hits, strict=True)]


def _shortlist(index: Index, window: QueryFeatures, count: int, scope: Scope) -> list[Hit]:
    """Return the best views of all, and the best in the area."""
    hits = shortlist(index, window, count, scope.searched)
    if scope.area is not None:
        inside = shortlist(
            index, window, count, scope.area if scope.searched is None else scope.area & scope.searched
        )
        hits = inside + [hit for hit in hits if not scope.area[hit.view]]
    return hits
