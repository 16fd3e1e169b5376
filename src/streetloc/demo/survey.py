"""Photographs the town and writes what a user would bring: panoramas, a road file and photos to locate."""

import csv
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from threadpoolctl import threadpool_limits

from streetloc.arrays import Floats
from streetloc.demo.canvas import pick
from streetloc.demo.geotags import save_panorama
from streetloc.demo.light import EVENING, NOON, OVERCAST
from streetloc.demo.panels import UP, Label
from streetloc.demo.scene import Scene, panorama_rays
from streetloc.demo.streets import FRONTAGE_M, KERB_M
from streetloc.demo.town import Town
from streetloc.geodesy import move
from streetloc.preprocessing.projection import Camera
from streetloc.progress import Progress, silent

ORIGIN = (41.0, -35.0)
"""The latitude and longitude of the town's first junction: open ocean, to pass for no real place."""
_SPACING_M = 7.0
_PANORAMAS_PER_PASS = 17
_MAST_M, _EYE_M = 2.5, 1.6
_STREETS = ("South Street", "East Street", "North Street", "West Street")
_MAX_AIMS = 8
_MAX_THREADS = 4


@dataclass(frozen=True, slots=True)
class TownFiles:
    """A folder of tagged panoramas, a GeoJSON road file, and a table of photos with their true positions."""

    panoramas: Path
    roads: Path
    queries: Path


@dataclass(frozen=True, slots=True)
class _Shot:
    """A picture to take. Without a camera it is a panorama."""

    path: Path
    scene: Scene
    position_m: Floats
    heading_deg: float
    camera: Camera | None = None


def write_town(
    folder: Path,
    seed: int = 0,
    *,
    panoramas: int = 68,
    photos: int = 20,
    panorama_width: int = 1536,
    progress: Progress = silent,
) -> TownFiles:
    """Render a town into `folder`. It is as large as its panoramas, about 7 m apart, can cover."""
    files = TownFiles(folder / "panoramas", folder / "roads.geojson", folder / "queries.csv")
    for subfolder in (files.panoramas, folder / "photos"):
        subfolder.mkdir(parents=True, exist_ok=True)
    town, rng = Town.from_seed(seed, panoramas * _SPACING_M), np.random.default_rng([seed, 1])
    references = list(_drive(rng, town, panoramas, files.panoramas))
    queries = list(_walk(rng, town, photos, (panoramas - 1) * _SPACING_M, folder / "photos"))
    shots = references + queries
    # The matrix products are tiny, so BLAS's own threads would only compete with ours.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        list(
            progress(
                pool.map(lambda shot: _take(shot, panorama_width), shots), "Rendering the town", len(shots)
            )
        )
    _write_roads(files.roads, town)
    _write_queries(files.queries, queries)
    return files


def _drive(rng: Generator, town: Town, count: int, folder: Path) -> Iterator[_Shot]:
    """Plan panoramas at uneven steps near the centre line, at noon."""
    for number in range(count):
        if number % _PANORAMAS_PER_PASS == 0:
            scene = Scene(town, NOON, int(rng.integers(2**32)))
        site = town.along_circuit((number + rng.uniform(-0.4, 0.4)) * _SPACING_M).at(
            0, rng.uniform(-0.6, 0.6)
        )
        yield _Shot(folder / f"{number:03}.jpg", scene, site.origin + _MAST_M * UP, float(rng.integers(360)))


def _walk(rng: Generator, town: Town, count: int, route_m: float, folder: Path) -> Iterator[_Shot]:
    """Plan photos from the pavements, spread along the route, that look along or across the street."""
    for number in range(count):
        scene = Scene(town, (OVERCAST, EVENING)[number % 2], int(rng.integers(2**32)))
        for _ in range(_MAX_AIMS):
            position_m, camera = _aim(rng, town, (number + rng.random()) / count * route_m)
            if _is_clear(scene, position_m, camera):
                break
        yield _Shot(folder / f"{number:02}.jpg", scene, position_m, camera.yaw_deg, camera)


def _aim(rng: Generator, town: Town, distance_m: float) -> tuple[Floats, Camera]:
    side = pick(rng, [-1, 1])
    turn_deg = -side * (90 + pick(rng, [-1, 1]) * rng.uniform(0, 70))
    site = town.along_circuit(distance_m).at(0, side * rng.uniform(KERB_M, FRONTAGE_M - 1), turn_deg)
    heading_deg = round(float(np.degrees(np.arctan2(*site.along[:2]))), 1) % 360
    camera = Camera(640, 480, rng.uniform(50, 70), heading_deg, rng.uniform(4, 12), rng.normal(0, 1.5))
    return site.origin + _EYE_M * UP, camera


def _is_clear(scene: Scene, position_m: Floats, camera: Camera) -> bool:
    """Return whether a view shows the street's buildings, since nobody photographs the back of a van."""
    rays = camera.rays_at(np.arange(0, camera.width, 20), np.arange(0, camera.height, 20)[:, None])
    frame = scene.render(position_m, rays)
    return bool(np.mean(frame.labels == Label.BUILDING) > 0.4 and np.mean(frame.depth_m < 4) < 0.1)


def _take(shot: _Shot, panorama_width: int) -> None:
    rays = shot.camera.rays() if shot.camera else panorama_rays(panorama_width, shot.heading_deg)
    # A lens's softness hides the steps along the panels' edges.
    pixels = np.asarray(
        cv2.GaussianBlur(shot.scene.render(shot.position_m, rays).pixels, (3, 3), 0.55), np.uint8
    )
    if shot.camera:
        Image.fromarray(pixels).save(shot.path, quality=88)
    else:
        save_panorama(shot.path, pixels, *_lat_lon(shot.position_m), shot.heading_deg)


def _lat_lon(position_m: Floats) -> tuple[float, float]:
    lat, lon = move(*ORIGIN, position_m[:2])
    return round(float(lat), 8), round(float(lon), 8)


def _write_roads(path: Path, town: Town) -> None:
    lines = [
        [_lat_lon(street.site.at(x, 0).origin)[::-1] for x in (0, street.length_m)] for street in town.streets
    ]
    # Each corner's two dead ends carry on the street that starts there, and the one that ends there.
    names = [*_STREETS, *(_STREETS[corner - back] for corner in range(4) for back in (0, 1))]
    features = [
        {
            "type": "Feature",
            "properties": {"highway": "residential", "name": name},
            "geometry": {"type": "LineString", "coordinates": line},
        }
        for line, name in zip(lines, names, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding="utf-8")


def _write_queries(path: Path, shots: list[_Shot]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", "lat", "lon", "heading"])
        for shot in shots:
            table.writerow(
                [
                    shot.path.relative_to(path.parent).as_posix(),
                    *_lat_lon(shot.position_m),
                    f"{shot.heading_deg:.1f}",
                ]
            )
