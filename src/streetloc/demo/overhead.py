"""The town from above, and pairs of ground and overhead pictures in CVUSA's layout."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from streetloc.arrays import Floats, Pixels
from streetloc.demo.light import EVENING, NOON, OVERCAST
from streetloc.demo.panels import UP
from streetloc.demo.scene import Scene, panorama_rays
from streetloc.demo.town import Town
from streetloc.preprocessing.projection import Camera
from streetloc.workers import ordered_map

TILE_M = 48
PX_PER_M = 5
_ALTITUDE_M = 1500
_MARGIN_M = 64
_CIRCUIT_M = 420
_STEP_M = 6
_PANORAMA_WIDTH = 512


def render_overhead(town: Town) -> tuple[Pixels, Floats]:
    """Return the whole town with north up, at `PX_PER_M`, and the east and north of its top left corner."""
    corners = np.array([street.site.origin[:2] for street in town.circuit])
    width, height = np.rint((np.ptp(corners, axis=0) + 2 * _MARGIN_M) * PX_PER_M).astype(int).tolist()
    fov_deg = 2 * math.degrees(math.atan(width / PX_PER_M / 2 / _ALTITUDE_M))
    centre, camera = corners.mean(0), Camera(width, height, fov_deg, 0, -90)
    pixels = Scene(town, NOON, 0).render([*centre, _ALTITUDE_M], camera.rays()).pixels
    return pixels, centre + np.array([-width, height]) / PX_PER_M / 2


def write_pairs(folder: Path, training_seeds: range, test_seeds: range, step_m: float = _STEP_M) -> None:
    """Render a town for each seed. Panoramas face any way, and have other light and traffic than the tiles."""
    for part in ("splits", "overhead", "ground"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, seeds in (("train-19zl.csv", training_seeds), ("val-19zl.csv", test_seeds)):
        towns = ordered_map(lambda seed: "".join(_write_town(folder, seed, step_m)), seeds)
        (folder / "splits" / name).write_text("".join(towns), "utf-8")


def _write_town(folder: Path, seed: int, step_m: float) -> Iterator[str]:
    town, random = Town.from_seed(seed, _CIRCUIT_M), np.random.default_rng([seed, 2])
    above, corner = render_overhead(town)
    scenes = [Scene(town, light, int(random.integers(2**32))) for light in (OVERCAST, EVENING)]
    for number, distance_m in enumerate(np.arange(0, _CIRCUIT_M, step_m)):
        spot = town.along_circuit(float(distance_m)).at(0, random.uniform(-0.6, 0.6)).origin
        left, top = np.rint(((spot[:2] - corner) * (1, -1) - TILE_M / 2) * PX_PER_M).astype(int)
        rays = panorama_rays(_PANORAMA_WIDTH, random.uniform(0, 360))
        pictures = {
            "overhead": above[top : top + TILE_M * PX_PER_M, left : left + TILE_M * PX_PER_M],
            "ground": scenes[number % 2].render(spot + 2.5 * UP, rays).pixels,
        }
        names = [f"{kind}/{seed}-{number:03}.jpg" for kind in pictures]
        for name, pixels in zip(names, pictures.values(), strict=True):
            Image.fromarray(pixels).save(folder / name, quality=88)
        yield ",".join(names) + "\n"
