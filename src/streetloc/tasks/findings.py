"""Answers together with the results behind them, for verdicts and reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from streetloc.index_build.index import Index
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.extract import Photo
from streetloc.pipeline.locate import Result, Scope, join, locate
from streetloc.pipeline.locator import Locator, without_features
from streetloc.pipeline.search import Request, search_all
from streetloc.query.results import Location
from streetloc.tasks.claims import Claim, Verification, judge
from streetloc.workers import single_threaded


@dataclass(frozen=True)
class Finding:
    """An answer and its result. `at_claim` is a search of the claimed place, made unless that was confirmed."""

    answer: Location
    result: Result
    at_claim: Result | None = None


def examine(index: Index, result: Result, request: Request, claim: Claim | None) -> Finding:
    """Answer from a result. The claim has no say in it, but gets a search of its own before it is rejected."""
    finding = _conclude(index, result, None, request, claim)
    settled = not isinstance(finding.answer, Verification) or finding.answer.verdict in ("confirmed", "error")
    if settled or claim is None or not claim.views.any():
        return finding
    with single_threaded():
        at_claim = locate(index, result.query, request.settings(index), Scope(claim.views))
    return _conclude(index, result, at_claim, request, claim)


def find_all(
    locator: Locator, photos: Sequence[Photo], request: Request, claim: Claim | None, *, together: bool
) -> Iterator[Finding]:
    """Yield each photo's finding in order."""
    index = locator.index
    found = (examine(index, r, request, claim) for r in search_all(index, locator.model, photos, request))
    if not together:
        yield from found
        return
    lean = [(without_features(f.result), _leader(f.at_claim or f.result)) for f in found]
    for joined, (_, at_claim) in zip(join(index, [own for own, _ in lean]), lean, strict=True):
        yield _conclude(index, joined, at_claim if claim and claim.views.any() else None, request, claim)


def _leader(result: Result) -> Result:
    return replace(without_features(result), overall=(), ranking=result.ranking[:1])


def _conclude(
    index: Index, result: Result, at_claim: Result | None, request: Request, claim: Claim | None
) -> Finding:
    location = to_location(index, result, request.top)
    if claim is None:
        return Finding(location, result)
    plausible = at_claim is not None and at_claim.estimate.confidence.status != "no_match"
    verification = judge(index, claim, location, plausible=plausible)
    return Finding(verification, result, None if verification.verdict == "confirmed" else at_claim)
