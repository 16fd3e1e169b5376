"""A download from start to end: find the area, list it, thin the list, and transfer what is left."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from rich.filesize import decimal

from streetloc.download.area import Area, Box, find_area
from streetloc.download.client import BusyError, Client, TooDenseError, check_url
from streetloc.download.folder import (
    PICTURES_NAME,
    ROADS_NAME,
    TABLE_NAME,
    Row,
    picture_path,
    read_table,
    to_row,
    write_table,
)
from streetloc.download.listings import forget_listings, kept_listing
from streetloc.download.mapillary import Mapillary
from streetloc.download.options import DownloadOptions
from streetloc.download.panoramax import Panoramax
from streetloc.download.service import Service, Shot
from streetloc.drafts import remove_drafts, replace_file
from streetloc.errors import DownloadError, InputError
from streetloc.escaping import safe_line
from streetloc.preprocessing.roads import Roads, read_roads
from streetloc.preprocessing.sparsify import Spots, check_spacing, thin, to_seconds
from streetloc.progress import Progress, silent
from streetloc.sources.claims import UnusableError
from streetloc.sources.files import open_image
from streetloc.sources.limits import MAX_ROWS
from streetloc.stores import locked

_SERVICES: dict[str, type[Panoramax | Mapillary]] = {"panoramax": Panoramax, "mapillary": Mapillary}
_COPY_MB, _ORIGINAL_MB = 0.5, 5
_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class DownloadReport:
    """What a download did.

    Of the `found` pictures, `present` were in the table already, `thinned` were not needed, and `downloaded`
    were added to it, or would be after a dry run. `unusable` counts the server's malformed entries.
    `failures` has a line for each picture, search or road request that failed.
    """

    area: str
    table: Path
    roads: Path | None
    found: int
    present: int
    thinned: int
    downloaded: int
    unusable: int
    failures: tuple[str, ...]


def download_imagery(
    folder: Path | str,
    where: str | Box,
    options: DownloadOptions = DownloadOptions(),  # noqa: B008
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda _: None,
) -> DownloadReport:
    """Fill `folder` with the pictures and roads of a place name or a (west, south, east, north) box.

    Calling it again resumes, or adds another area or service. Single failures are in the report.
    `announce` gets a line on the area before it is listed, and one on the transfer before it starts.
    """
    folder = Path(folder)
    check_spacing(options.spacing_m)
    if options.service not in _SERVICES:
        raise InputError(f"unknown service '{options.service}'; choose from {', '.join(_SERVICES)}")
    overpass_url = check_url(options.overpass_url)
    roads_path = None if isinstance(options.roads, bool) else Path(options.roads)
    roads = read_roads(roads_path) if roads_path else None
    with closing(Client()) as client:
        service = _SERVICES[options.service](client, options)
        area = find_area(where, client, options.nominatim_url)
        announce(_describe(area))
        with _writing(folder):
            job = _Job(folder, options, client, service, progress, announce, read_table(folder))
            shots, unusable = job.list_area(area)
            if options.roads is True and (roads_path := job.fetch_roads(area, overpass_url)):
                roads = read_roads(roads_path)
            new = {path: shot for path, shot in shots.items() if path not in job.rows}
            downloaded, lost = job.transfer(new, roads)
            if not (options.dry_run or job.failures):
                forget_listings(folder)
    counts = len(shots), len(shots) - len(new), len(new) - downloaded - lost, downloaded, unusable
    return DownloadReport(area.name, folder / TABLE_NAME, roads_path, *counts, tuple(job.failures))


@dataclass(frozen=True, slots=True)
class _Job:
    """The steps of a download, and the table rows and failures that they gather."""

    folder: Path
    options: DownloadOptions
    client: Client
    service: Service
    progress: Progress
    announce: Callable[[str], None]
    rows: dict[str, Row]
    failures: list[str] = field(default_factory=list)

    def list_area(self, area: Area) -> tuple[dict[str, Shot], int]:
        """Return the area's pictures by their paths, and the number of malformed entries."""
        shots: dict[str, Shot] = {}
        unusable = 0
        results = self.client.each(self._list_tile, area.tiles)
        for tile, result in self.progress(results, f"Searching {area.name[:40]}", len(area.tiles)):
            if isinstance(result, BusyError | TooDenseError):
                self.failures.append(f"search of {','.join(f'{edge:.5f}' for edge in tile)}: {result}")
                continue
            if isinstance(result, DownloadError):
                raise result
            unusable += sum(shot is None for shot in result)
            wanted = [shot for shot in result if shot and (shot.sweep or not self.options.panoramas_only)]
            inside = shapely.intersects_xy(area.shape, [s.lon for s in wanted], [s.lat for s in wanted])
            shots |= {picture_path(self.options.service, s.id): s for s in compress(wanted, inside)}
            if len(shots) > MAX_ROWS:
                raise InputError(f"{area.name} has over {MAX_ROWS:,} pictures; download it in smaller parts")
        if not shots:
            kind = "panoramas" if self.options.panoramas_only else "pictures"
            empty = f"{self.options.service.title()} has no usable {kind} in {area.name}"
            raise DownloadError(self.failures[0] if self.failures else empty)
        return shots, unusable

    def _list_tile(self, tile: Box) -> list[Shot | None]:
        options = self.options
        servers = options.panoramax_url, options.mapillary_url, options.mapillary_tiles_url
        key = options.service, servers, options.panoramas_only, options.full_size, tile
        return kept_listing(self.folder, key, lambda: self.service.pictures_in(tile))

    def fetch_roads(self, area: Area, url: str) -> Path | None:
        """Return the folder's road file, if any. Pictures are worth having even when the roads fail."""
        # OSMnx takes seconds to import.
        from streetloc.download.overpass import fetch_roads

        path = self.folder / ROADS_NAME
        try:
            for shape in self.progress([area.shape], "Fetching roads", 1):
                fetch_roads(shape, path, self.client, url)
        except DownloadError as error:
            self.failures.append(f"roads: {error}")
        return path if path.exists() else None

    def transfer(self, shots: dict[str, Shot], roads: Roads | None) -> tuple[int, int]:
        """Add the pictures that survive thinning to the table. Count those that arrive and fail."""
        chosen = self._thin(shots, roads)
        size = decimal(round(len(chosen) * (_ORIGINAL_MB if self.options.full_size else _COPY_MB) * 10**6))
        self.announce(f"To transfer: {len(chosen):,} pictures, roughly {size}.")
        if self.options.dry_run:
            return len(chosen), 0
        if len(chosen) > self.options.max_pictures:
            raise InputError(
                f"{len(chosen):,} pictures is over the limit of {self.options.max_pictures:,}; "
                "raise --max-pictures, or take a smaller area or --panoramas-only"
            )
        before = len(self.rows)
        lost = 0
        try:
            for _ in range(_ROUNDS):
                if not (failed := self._save_all(chosen)):
                    break
                lost += failed
                # Neighbours that gave way to a lost picture close the gap that it leaves.
                shots = {p: s for p, s in shots.items() if p not in chosen and not self.client.is_down(s.url)}
                chosen = self._thin(shots, roads)
        finally:
            if self.rows:
                write_table(self.folder, self.rows.values())
        return len(self.rows) - before, lost

    def _thin(self, shots: dict[str, Shot], roads: Roads | None) -> dict[str, Shot]:
        # Sorted, because the order of a server's answers must not decide between equal pictures.
        paths = sorted(shots)
        old = [(r["lat"], r["lon"], r["kind"] == "panorama", r["heading"], None) for r in self.rows.values()]
        new = [
            (s.lat, s.lon, s.sweep, s.heading_deg, to_seconds(s.captured_at))
            for s in map(shots.__getitem__, paths)
        ]
        spots = Spots(*np.array(old + new, float).reshape(-1, 5).T)
        keep = thin(spots, self.options.spacing_m, roads, np.arange(len(spots.lat)) < len(old))
        return {path: shots[path] for path in compress(paths, keep[len(old) :])}

    def _save_all(self, shots: dict[str, Shot]) -> int:
        (self.folder / PICTURES_NAME).mkdir(exist_ok=True)
        before = len(self.failures)
        results = self.client.each(lambda path: self._save(self.folder / path, shots[path]), shots)
        for path, error in self.progress(results, "Downloading", len(shots)):
            if error:
                self.failures.append(f"picture {safe_line(shots[path].id)}: {error}")
            else:
                self.rows[path] = to_row(path, shots[path])
        return len(self.failures) - before

    def _save(self, path: Path, shot: Shot) -> None:
        # A killed run leaves whole files that the table does not list yet.
        if path.exists() and not _flaw(path):
            return
        data = self.service.fetch(shot)
        if flaw := _flaw(path, data):
            raise DownloadError(flaw)
        replace_file(path, data)


def _describe(area: Area) -> str:
    west, south, east, north = area.shape.bounds
    box = f"{west:.4f},{south:.4f},{east:.4f},{north:.4f}"
    guess = f" It has no outline on the map, so this is a box around it. To narrow it, adjust --box {box}"
    return f"Area: {area.name}, {area.size_km2:,.2f} km².{guess if area.is_guess else ''}"


def _flaw(path: Path, data: bytes | None = None) -> str | None:
    try:
        with open_image(path, data):
            return None
    except UnusableError as error:
        return error.detail


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        with locked(folder / ".download.lock", "download", error=DownloadError):
            remove_drafts(folder / PICTURES_NAME)
            yield
    except OSError as error:
        raise DownloadError(f"cannot write to {error.filename or folder}: {error.strerror}") from error
