"""Locating photos: extract, filter, shortlist, verify, estimate."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from streetloc.areas import Circle
from streetloc.arrays import Floats, Mask, Pixels
from streetloc.configs.settings import VerifySettings
from streetloc.errors import InputError
from streetloc.features.extraction import load_extractor
from streetloc.features.local import Extractor, Features
from streetloc.features.runtime import choose_device
from streetloc.features.walls import DIRECTIONS_DEG, query_profile
from streetloc.index_build.index import read_index, stored_weights
from streetloc.preprocessing.views import FLAT, Frame, load_views, stretched
from streetloc.query import confidence
from streetloc.query.photo import Glimpse, Stretch, describe_photo, merge_looks
from streetloc.query.pose import Pose, estimate_pose
from streetloc.query.ranking import Ranked, rank
from streetloc.query.results import Candidate, Location, check_top
from streetloc.query.shortlist import shortlist
from streetloc.query.together import rank_together
from streetloc.query.verification import pair_up, verify
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Picture
from streetloc.workers import batched, ordered_map, single_threaded

MAX_TOGETHER = 1800
Photo = Path | str | Picture


@dataclass
class Attempt:
    """One photo on its way through the stages, and the seconds that each took."""

    photo: str
    error: str | None = None
    views: Mapping[Frame, Pixels] = field(default_factory=dict)
    features: Mapping[Frame, Features] = field(default_factory=dict)
    looks: Mapping[Stretch, Features] = field(default_factory=dict)
    walls: Floats = field(default_factory=lambda: np.zeros(len(DIRECTIONS_DEG)))
    glimpses: list[Glimpse] = field(default_factory=list)
    searched_views: int = 0
    ranking: list[Ranked] = field(default_factory=list)
    pose: Pose | None = None
    confidence: float = 0.0
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Count the block's time towards `stage`."""
        started = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started


class Locator:
    """An open index and its model. Keep it to locate many photos; several threads may share it."""

    def __init__(self, index: Path | str, *, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.index = read_index(Path(index))
        self._extractors: dict[bool, Extractor] = {}
        self._loading = threading.Lock()

    def locate(self, photo: Photo, *, top: int = 5, near: Circle | None = None) -> Location:
        """Say where `photo` was taken, with the `top` candidates. An unreadable one has the status `error`."""
        [location] = self.locate_all([photo], top=top, near=near)
        return location

    def locate_all(
        self, photos: Iterable[Photo], *, top: int = 5, near: Circle | None = None
    ) -> Iterator[Location]:
        """Yield each photo's location in order, working on several at once."""
        return (self.conclude(attempt, top) for attempt in self.attempt_all(list(photos), top=top, near=near))

    def locate_together(
        self, photos: Iterable[Photo], *, top: int = 5, near: Circle | None = None
    ) -> list[Location]:
        """Locate photos from one spot, or from one walk or drive in the order given, by their joint evidence."""
        listed = list(islice(photos, MAX_TOGETHER + 1))
        if len(listed) > MAX_TOGETHER:
            raise InputError(f"at most {MAX_TOGETHER:,} photos or seconds of video can be located together")
        attempts = [
            replace(a, views={}, features={}, looks={}) for a in self.attempt_all(listed, top=top, near=near)
        ]
        if sum(bool(attempt.ranking) for attempt in attempts) > 1:
            attempts = self.join(attempts)
        return [self.conclude(attempt, top) for attempt in attempts]

    def attempt_all(
        self, photos: Sequence[Photo], *, top: int = 5, near: Circle | None = None
    ) -> Iterator[Attempt]:
        """Yield all that is found out about each photo."""
        check_top(top)
        allowed = self.index.views_within(near) if near else None
        settings = self.index.recipe.verify
        settings = replace(settings, matched=max(settings.matched, 3 * top))

        def work(batch: list[Photo]) -> list[Attempt]:
            return [
                self.search(attempt, [settings], allowed)[0]
                for attempt in self.extract(batch, len(photos) > 1)
            ]

        if len(photos) == 1:
            with single_threaded():
                attempts = work(list(photos))
            yield from attempts
        else:
            for attempts in ordered_map(work, batched(photos, self.extractor(parallel=True).batch)):
                yield from attempts

    def extract(self, photos: Sequence[Photo], parallel: bool) -> list[Attempt]:
        """Decode photos and run the network on them."""
        attempts = [self._read(photo) for photo in photos]
        stretches = [self.stretches() if [f.slot for f in a.views] == [FLAT] else [] for a in attempts]
        inputs = [
            [stretched(view, size) for view in attempt.views.values() for size in sizes or [(1, 1)]]
            for attempt, sizes in zip(attempts, stretches, strict=True)
        ]
        if views := [view for own in inputs for view in own]:
            extractor = self.extractor(parallel=parallel)
            started = time.perf_counter()
            features = iter(extractor(views))
            seconds_a_view = (time.perf_counter() - started) / len(views)
            for attempt, sizes, own in zip(attempts, stretches, inputs, strict=True):
                found = [next(features) for _ in own]
                attempt.features = dict(zip(attempt.views, found, strict=False))
                attempt.looks = dict(zip(sizes, found, strict=False))
                attempt.seconds["extract"] = seconds_a_view * len(own)
        return attempts

    def search(
        self, extracted: Attempt, variants: Sequence[VerifySettings], allowed: Mask | None = None
    ) -> list[Attempt]:
        """Rank the references and estimate the pose, once for each variant. They differ only in their regions."""
        index, paired = self.index, []
        found = replace(extracted, seconds=extracted.seconds.copy())
        if found.error:
            return [found for _ in variants]
        found.searched_views = (
            len(index.picture_of_view) if allowed is None else int(np.count_nonzero(allowed))
        )
        with found.timing("filter"):
            found.glimpses = self._describe(found)
        for glimpse in found.glimpses:
            with found.timing("shortlist"):
                hits = shortlist(index, glimpse, variants[0].matched, allowed)
            with found.timing("match"):
                paired.append(pair_up(index, glimpse, hits, variants[0]))
        attempts = [replace(found, seconds=found.seconds.copy()) for _ in variants]
        for attempt, settings in zip(attempts, variants, strict=True):
            with attempt.timing("verify"):
                attempt.ranking = rank(
                    [verify(matches, settings) for matches in paired], index.lat_lon, settings
                )
            self.estimate(attempt, settings.calibration)
        return attempts

    def estimate(self, attempt: Attempt, calibration: Sequence[float]) -> None:
        """Set the pose and confidence that follow from an attempt's ranking."""
        with attempt.timing("estimate"):
            if attempt.ranking:
                if attempt.views and self.index.record(attempt.ranking[0].picture).picture.sphere:
                    attempt.walls = query_profile(attempt.views, self.index.recipe.views)
                attempt.pose = estimate_pose(self.index, attempt.ranking, attempt.walls)
                measured = confidence.signs(attempt.ranking, self.index.lat_lon, attempt.pose)
                # Without a single inlier there is nothing that the calibration could speak for.
                verified = attempt.ranking[0].matches[0].inliers.any()
                attempt.confidence = (
                    confidence.confidence(measured, calibration, attempt.searched_views) if verified else 0.0
                )

    def join(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Rank again, with the evidence of the photos before and after each one."""
        rankings = rank_together([attempt.ranking for attempt in attempts], self.index.lat_lon)
        joined = [
            replace(attempt, ranking=ranking) for attempt, ranking in zip(attempts, rankings, strict=True)
        ]
        for attempt in joined:
            self.estimate(attempt, self.index.recipe.verify.together_calibration)
        return joined

    def conclude(self, attempt: Attempt, top: int) -> Location:
        """Put an attempt in the documented form."""
        if attempt.error:
            return Location(attempt.photo, "error", error=attempt.error)
        candidates = [self._candidate(ranked) for ranked in attempt.ranking[:top]]
        status, pose = confidence.status(attempt.confidence), attempt.pose
        location = Location(
            attempt.photo, status, confidence=round(attempt.confidence, 3), candidates=candidates
        )
        if status == "no_match" or pose is None:
            return location
        heading = None if pose.heading_deg is None else round(pose.heading_deg, 1) % 360
        return replace(
            location,
            lat=round(pose.lat, 7),
            lon=round(pose.lon, 7),
            heading=heading,
            error_radius_m=round(pose.error_radius_m, 1),
        )

    def stretches(self) -> list[Stretch]:
        """Return the sizes at which to describe a flat photo, or none to describe it as it is."""
        shards, looks = self.index.manifest.shards, self.index.recipe.verify.looks
        if not looks or not any(s.panoramas for s in shards):
            return []
        mixed = any(shard.panoramas < shard.pictures for shard in shards)
        return list(dict.fromkeys([(1.0, 1.0) if mixed else looks[0], *looks[1:]]))

    def _describe(self, attempt: Attempt) -> list[Glimpse]:
        encoder, recipe = self.index.encoder, self.index.recipe
        if not attempt.looks:
            return describe_photo(attempt.features, encoder, recipe)
        [frame] = attempt.features
        looks = [describe_photo({frame: found}, encoder, recipe)[0] for found in attempt.looks.values()]
        return [merge_looks(looks, list(attempt.looks))]

    def _read(self, photo: Photo) -> Attempt:
        attempt = Attempt(str(photo.path if isinstance(photo, Picture) else photo))
        with attempt.timing("decode"):
            try:
                picture = photo if isinstance(photo, Picture) else open_picture(Path(photo))
                attempt.views = load_views(picture, self.index.recipe.views)
            except InputError as error:
                attempt.error = str(error)
        return attempt

    def extractor(self, *, parallel: bool) -> Extractor:
        """Load the network on first use: for one photo at a time, or for one on each core."""
        parallel &= self.device.startswith("cpu")
        with self._loading:
            if parallel not in self._extractors:
                settings, weights = (
                    self.index.recipe.features,
                    stored_weights(self.index.folder, self.index.manifest),
                )
                self._extractors[parallel] = load_extractor(settings, self.device, weights, parallel=parallel)
            return self._extractors[parallel]

    def _candidate(self, ranked: Ranked) -> Candidate:
        record = self.index.record(ranked.picture)
        inliers = sum(int(match.inliers.sum()) for match in ranked.matches)
        return Candidate(
            *(record.id, record.lat, record.lon, round(ranked.score, 3), inliers, str(record.picture.path)),
            *(record.captured_at, record.credit, record.licence),
        )
