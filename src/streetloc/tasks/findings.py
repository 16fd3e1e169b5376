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
    yield from join_findings(index, list(map(lean, found)), request, claim) if together else found


def lean(finding: Finding) -> Finding:
    """Drop what neither joining nor a report needs, which is most of a finding's memory."""
    at_claim = finding.at_claim and _leader(finding.at_claim)
    return Finding(finding.answer, without_features(finding.result), at_claim)


def join_findings(
    index: Index, findings: Sequence[Finding], request: Request, claim: Claim | None
) -> list[Finding]:
    """Answer again for consecutive photos, by their joint evidence."""
    covered = claim and claim.views.any()
    return [
        _conclude(index, joined, (own.at_claim or _leader(own.result)) if covered else None, request, claim)
        for joined, own in zip(join(index, [own.result for own in findings]), findings, strict=True)
    ]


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
