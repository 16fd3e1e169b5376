"""The Python interface to checking claims and saving reports."""

from pathlib import Path
from typing import Unpack, cast

from streetloc.errors import InputError
from streetloc.outputs import check_output, save_output
from streetloc.pipeline.locator import Locator, Photos, each_photo, in_sequence
from streetloc.pipeline.search import Options, Request
from streetloc.progress import Progress, silent
from streetloc.query.results import Location
from streetloc.tasks.claims import Claim, Place, Verification, make_claim
from streetloc.tasks.findings import find_all


def verify(
    locator: Locator,
    photos: Photos,
    at: Place,
    *,
    radius_m: float | None = None,
    together: bool = False,
    report: Path | str | None = None,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> list[Verification]:
    """Check that each photo was taken `at` a place: `"LAT,LON"`, a pair of numbers or a street's name.

    The radius is 50 m for a point and 30 m for a street. Photos from one walk, or a video, go `together`.
    `report` names an HTML file to save. The other keywords are those of `Locator.locate`, but for `near`.
    """
    if options.get("near"):
        raise InputError("a claim is checked against the whole index, so `near` cannot be used")
    claim = make_claim(locator.index, at, radius_m)
    answers = _answer(locator, photos, Request(**options), claim, together, report, progress)
    return cast("list[Verification]", answers)


def locate_with_report(
    locator: Locator,
    photos: Photos,
    file: Path | str,
    *,
    together: bool = False,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> list[Location]:
    """Locate photos, and save the answers with their evidence as one self-contained HTML `file`."""
    return _answer(locator, photos, Request(**options), None, together, file, progress)


def _answer(
    locator: Locator,
    photos: Photos,
    request: Request,
    claim: Claim | None,
    together: bool,
    file: Path | str | None,
    progress: Progress,
) -> list[Location]:
    if file is not None:
        check_output(file, "report")
    listed = in_sequence(photos) if together else list(each_photo(photos))
    findings = progress(find_all(locator, listed, request, claim, together=together), "Locating", len(listed))
    if file is None:
        return [finding.answer for finding in findings]
    from streetloc.tasks.report import Report

    report = Report(locator.index, locator.device, request, claim, len(listed), together=together)
    for photo, finding in zip(listed, findings, strict=True):
        report.add(photo, finding)
    save_output(file, "report", report.render().encode())
    return report.answers
