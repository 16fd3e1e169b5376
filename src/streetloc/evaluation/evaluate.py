"""Locating photos whose positions are known, in one index or in several side by side."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetloc.arrays import Floats
from streetloc.configs.settings import VerifySettings
from streetloc.errors import InputError
from streetloc.evaluation.measures import MAX_RANK, check_radius, first_hits
from streetloc.evaluation.protocols import Protocol, choose_protocol
from streetloc.evaluation.report import Evaluation, Outcome, figures
from streetloc.geodesy import distance_m, to_xyz, turn_deg
from streetloc.index_build.summary import info
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.extract import Query, extract, flat_scales
from streetloc.pipeline.locate import EVERYWHERE, Result, Scope
from streetloc.pipeline.locator import Locator
from streetloc.pipeline.search import Request, search
from streetloc.progress import Progress, silent
from streetloc.query.ranking import rank_by_region
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record
from streetloc.sources.scan import Sources, scan
from streetloc.workers import batched, ordered_map

_SAME_SPOT_M = 0.05


def evaluate(
    index: Path | str,
    queries: Sources,
    *,
    radius_m: float = 25,
    quick: bool = False,
    subtask: str | None = None,
    device: str = "auto",
    options: SourceOptions | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score one index on a folder or table of photos with known positions."""
    return compare(
        [index],
        queries,
        radius_m=radius_m,
        quick=quick,
        subtask=subtask,
        device=device,
        options=options,
        progress=progress,
    )[0]


def compare(
    indexes: Sequence[Path | str],
    queries: Sources,
    *,
    regions: Sequence[int] = (),
    radius_m: float = 25,
    quick: bool = False,
    subtask: str | None = None,
    device: str = "auto",
    options: SourceOptions | None = None,
    progress: Progress = silent,
) -> list[Evaluation]:
    """Score each index, once for each number of `regions` (1, 4 or 9; by default its recipe's own).

    Indexes that share a network run it once on each photo. `subtask` is one of raw MSLS's.
    """
    check_radius(radius_m)
    if not set(regions) <= {1, 4, 9}:
        raise InputError("the number of regions must be 1, 4 or 9")
    judges = [_Judge(Locator(index, device=device), regions, radius_m, quick) for index in indexes]
    found = list(scan(queries, options))
    protocol = choose_protocol(found, set.intersection(*(set(judge.ids) for judge in judges)), subtask)
    truths = protocol.queries
    for judge in judges:
        judge.follow(protocol)

    def work(batch: list[Record]) -> list[list[list[Outcome]]]:
        extracted: dict[object, list[Query]] = {}
        for judge in judges:
            if judge.network not in extracted:
                extracted[judge.network] = extract(
                    judge.index, judge.model, [truth.picture for truth in batch]
                )
        return [[j.score(truth, extracted[j.network][n]) for j in judges] for n, truth in enumerate(batch)]

    batches = ordered_map(work, batched(truths, judges[0].model.extractor(alone=False).batch))
    rows = [row for row in progress((r for b in batches for r in b), "Locating", len(truths)) if all(row)]
    if not rows:
        first = next((f": {item.path}: {item.detail}" for item in found if isinstance(item, Problem)), "")
        raise InputError(f"{queries} holds no readable photo with a position{first}")
    return [
        judge.report(
            settings, [row[j][s] for row in rows], protocol.skipped + len(truths) - len(rows), judges
        )
        for j, judge in enumerate(judges)
        for s, settings in enumerate(judge.settings)
    ]


class _Judge:
    """Scores one index. The true position comes in only after the locator has answered."""

    def __init__(self, locator: Locator, regions: Sequence[int], radius_m: float, quick: bool) -> None:
        self.model, self.index, self.radius_m = locator.model, locator.index, radius_m
        own = Request(MAX_RANK, quick=quick).settings(self.index)
        self.settings = [replace(own, grid=math.isqrt(count)) for count in regions] or [own]
        self.network = self.model.network, self.index.recipe.views, flat_scales(self.index)
        self.shard_bytes = sum(info(own.folder).shard_bytes for own in self.index.districts)
        records = map(self.index.record, range(len(self.index.lat_lon)))
        self.ids, fingerprints = zip(*((record.id, record.fingerprint) for record in records), strict=True)
        self._fingerprints = set(fingerprints)

    def follow(self, protocol: Protocol) -> None:
        self.protocol, self.scope = protocol, EVERYWHERE
        self.references = KDTree(to_xyz(*protocol.places(self.index.lat_lon).T))
        if protocol.database is not None:
            admitted = np.array([key in protocol.database for key in self.ids])
            self.scope = Scope(searched=admitted[self.index.picture_of_view])

    def score(self, truth: Record, query: Query) -> list[Outcome]:
        if query.error:
            return []
        return [
            self._outcome(truth, search(self.index, self.model, query, own, self.scope), own)
            for own in self.settings
        ]

    def report(
        self, settings: VerifySettings, outcomes: list[Outcome], skipped: int, judges: list[_Judge]
    ) -> Evaluation:
        unfiltered = [j for j in judges if j.network == self.network and j.index.recipe.filter.keep == "all"]
        return Evaluation(
            index=str(self.index.folder),
            recipe=self.index.recipe.name,
            regions=settings.grid**2,
            radius_m=self.radius_m,
            quick=not settings.second_look,
            skipped=skipped,
            duplicates=sum(self._is_reference(outcome.truth) for outcome in outcomes),
            shard_bytes=self.shard_bytes,
            filter_rate=round(100 - 100 * self.shard_bytes / unfiltered[0].shard_bytes, 1)
            if unfiltered
            else None,
            features=sum(int(shard.starts("xy")[-1]) for shard in self.index.shards),
            outcomes=outcomes,
            protocol=self.protocol.name,
            missing_references=len(set(self.protocol.database or ()) - set(self.ids)),
            **figures(outcomes, self.radius_m),  # type: ignore[arg-type]
        )

    def _outcome(self, truth: Record, result: Result, settings: VerifySettings) -> Outcome:
        def distances(pictures: Sequence[int]) -> Floats:
            return np.append(distance_m(truth.lat, truth.lon, *self.index.lat_lon[list(pictures)].T), np.inf)

        ranked, pose = distances([ranked.picture for ranked in result.ranking]), result.estimate.pose
        by_region = (distances(pictures) for pictures in rank_by_region(result.ranking, settings.grid))
        headings = truth.heading_deg, pose and pose.heading_deg
        return Outcome(
            truth=truth,
            location=to_location(self.index, result, 1),
            answerable=self.references.query(to_xyz(truth.lat, truth.lon))[0] <= self.radius_m,
            rank=float(first_hits(ranked, self.radius_m)),
            oracle_rank=min(float(first_hits(region, self.radius_m)) for region in by_region),
            error_m=float(distance_m(truth.lat, truth.lon, pose.lat, pose.lon)) if pose else math.inf,
            tag_error_m=float(ranked[0]),
            heading_error_deg=abs(float(turn_deg(*np.array(headings, float)))),
            seconds=dict(result.seconds),
        )

    def _is_reference(self, truth: Record) -> bool:
        """Spot the same file, or a copy of it at another size, which has the very same position."""
        apart, _ = self.references.query(to_xyz(truth.lat, truth.lon))
        return truth.fingerprint in self._fingerprints or bool(apart < _SAME_SPOT_M)
