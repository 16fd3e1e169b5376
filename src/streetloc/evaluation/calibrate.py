"""Fitting confidence to a user's own town, and storing the fit in its index."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetloc.arrays import Ints, Mask
from streetloc.errors import InputError, StoreError
from streetloc.evaluation.cases import WRONG_BEYOND_M, Case, gather_cases
from streetloc.evaluation.logistic import fit_weights
from streetloc.geodesy import distance_m, to_xyz
from streetloc.index_build.index import Index
from streetloc.index_build.manifest import read_manifest
from streetloc.index_build.store import writing
from streetloc.pipeline.extract import extract
from streetloc.pipeline.locator import Locator
from streetloc.pipeline.writer import Writer
from streetloc.preprocessing.crops import flat_picture, panorama_view
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import ASSUMED_PHOTO_FOV_DEG
from streetloc.progress import Progress, silent
from streetloc.query.calibration import calibration_of, shipped_calibration
from streetloc.query.confidence import RIGHT_WITHIN_M, SAME_PLACE_M, Confidence, Weights, confidence
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Picture, Record
from streetloc.sources.scan import scan
from streetloc.workers import ordered_map

MAX_PHOTOS = 1000
MIN_ANSWERS = 30
_FOLDS = 5


@dataclass(frozen=True)
class Precision:
    """Percentages: of the photos, of those `located`, and of the searches that lacked the photo's place."""

    located: float
    right_place: float | None
    within_25_m: float | None
    mean_confidence: float | None
    located_without_its_place: float


@dataclass(frozen=True)
class CalibrationSummary:
    """How many photos were used, and how they fared. `after` is by five-fold cross-validation."""

    photos: int
    before: Precision
    after: Precision


def calibrate(
    index: Path | str,
    queries: Path | str | None = None,
    *,
    device: str = "auto",
    options: SourceOptions | None = None,
    progress: Progress = silent,
) -> CalibrationSummary:
    """Fit an index's confidence to photos with known positions, and store the fit in the index.

    Without `queries`, its own images are asked, each among those of other days, or of other folders.
    """
    read_manifest(Path(index))  # In a folder of indexes, each is calibrated by itself.
    locator = Locator(index, device=device)
    opened = locator.index
    references = [opened.record(picture) for picture in range(len(opened.lat_lon))]
    drives = np.unique([_drive(record) for record in references], return_inverse=True)[1]
    asked = _revisited(opened, references, drives) if queries is None else _new(queries, references, options)

    def work(number: int) -> list[Case]:
        record, drive = asked[number]
        [query] = extract(
            opened, locator.model, [record.picture if drive is None else _as_photo(record, number)]
        )
        usable: Mask | None = None if drive is None else drives != drive
        return [] if query.error else gather_cases(opened, query, (record.lat, record.lon), number, usable)

    gathered = list(progress(ordered_map(work, range(len(asked))), "Locating", len(asked)))
    cases = [case for own in gathered for case in own]
    _check_enough(cases, unreadable=gathered.count([]))
    prior = shipped_calibration(opened.recipe, opened.manifest.backbone_sha256).weights
    folds = np.repeat(_folds([record for record, _ in asked]), [len(own) for own in gathered])
    fits = [
        fit_weights([c for c, f in zip(cases, folds, strict=True) if f != n], prior) for n in range(_FOLDS)
    ]
    old = calibration_of(opened).weights
    before = precision(cases, [confidence(case.features, old) for case in cases])
    after = precision(
        cases, [confidence(case.features, fits[f]) for case, f in zip(cases, folds, strict=True)]
    )
    store_calibration(opened.folder, fit_weights(cases, prior), opened.manifest.fit)
    return CalibrationSummary(sum(map(bool, gathered)), before, after)


def store_calibration(folder: Path, weights: Weights | None, fit: str | None = None) -> None:
    """Commit weights that were made with the index's `fit`, or with None go back to the recipe's."""
    with writing(folder, create=False) as store:
        manifest = read_manifest(folder)
        if weights and manifest.fit != fit:
            raise StoreError(f"{folder} was refitted meanwhile; calibrate it again")
        Writer(store, manifest, silent).commit(calibration=weights)


def precision(cases: Sequence[Case], chances: Sequence[Confidence]) -> Precision:
    """Sum up how some answers fared."""

    def percent(values: Sequence[float]) -> float | None:
        return round(100 * float(np.mean(values)), 1) if values else None

    rated = [(case, chance, chance.status == "located") for case, chance in zip(cases, chances, strict=True)]
    sure = [
        (case.error_m, chance.position) for case, chance, located in rated if located and case.kind == "whole"
    ]
    return Precision(
        located=percent([located for case, _, located in rated if case.kind == "whole"]) or 0,
        right_place=percent([error_m <= WRONG_BEYOND_M for error_m, _ in sure]),
        within_25_m=percent([error_m <= RIGHT_WITHIN_M for error_m, _ in sure]),
        mean_confidence=percent([chance for _, chance in sure]),
        located_without_its_place=percent([located for case, _, located in rated if case.kind == "absent"])
        or 0,
    )


def _drive(record: Record) -> str:
    """Name the outing that took a picture: by its day, or else by its video or folder."""
    path = record.picture.path
    return (record.captured_at or "")[:10] or str(path.parent if record.picture.time_s is None else path)


def _revisited(index: Index, references: Sequence[Record], drives: Ints) -> list[tuple[Record, int | None]]:
    """Draw references that another drive also passed, each with its own drive."""
    found: list[tuple[Record, int | None]] = []
    if drives.any():
        places = to_xyz(*index.lat_lon.T)
        tree = KDTree(places)
        for n in np.random.default_rng(0).permutation(len(references)):
            if (
                len(found) < MAX_PHOTOS
                and (drives[tree.query_ball_point(places[n], RIGHT_WITHIN_M)] != drives[n]).any()
            ):
                found.append((references[n], int(drives[n])))
    if len(found) < MIN_ANSWERS:
        raise InputError(
            f"too little to go on: {len(found)} of the index's images have a neighbour from another day or "
            f"folder, and {MIN_ANSWERS} are needed; give photos with known positions as QUERIES"
        )
    return found


def _new(
    queries: Path | str, references: Sequence[Record], options: SourceOptions | None
) -> list[tuple[Record, int | None]]:
    """Draw from the photos that are not themselves in the index, at any size."""
    known = {key for record in references for key in (record.fingerprint, (record.lat, record.lon))}
    photos = [
        item
        for item in scan(queries, options)
        if isinstance(item, Record) and not {item.fingerprint, (item.lat, item.lon)} & known
    ]
    if len(photos) < MIN_ANSWERS:
        raise InputError(
            f"too little to go on: {queries} has {len(photos)} photos with a position that are not in the "
            f"index, and {MIN_ANSWERS} are needed"
        )
    return [(photos[n], None) for n in np.random.default_rng(0).permutation(len(photos))[:MAX_PHOTOS]]


def _as_photo(record: Record, seed: int) -> Picture:
    """Cut a phone's view from a panorama, since that is what an index is mostly asked about."""
    camera = Camera(640, 480, ASSUMED_PHOTO_FOV_DEG, np.random.default_rng(seed).uniform(0, 360), 5)
    with suppress(InputError):  # Extraction reports it.
        if (view := panorama_view(record.picture, camera)) is not None:
            return flat_picture(record.picture, view, camera.width)
    return record.picture


def _check_enough(cases: Sequence[Case], unreadable: int) -> None:
    right = sum(case.kind == "whole" and case.error_m <= SAME_PLACE_M for case in cases)
    wrong = sum(case.error_m > WRONG_BEYOND_M and bool(case.features) for case in cases)
    if min(right, wrong) < MIN_ANSWERS:
        advice = "more photos of the indexed streets" if right < MIN_ANSWERS else "an index over 300 m across"
        raise InputError(
            f"too little to go on: {right} right answers and {wrong} wrong ones, with {unreadable} photos "
            f"unreadable; {MIN_ANSWERS} of each are needed, which takes {advice}"
        )


def _folds(records: Sequence[Record]) -> Ints:
    """Split photos into rings around one of them, so that neighbours, which fare alike, share a fold."""
    lat, lon = np.array([(record.lat, record.lon) for record in records]).T
    apart_m = distance_m(lat[lat.argmin()], lon[lat.argmin()], lat, lon)
    return np.asarray(apart_m.argsort().argsort() * _FOLDS // len(records))
