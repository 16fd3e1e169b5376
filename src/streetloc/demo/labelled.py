"""Views of rendered towns with each pixel's exact class, for training a segmenter."""

from collections.abc import Iterator

import cv2
import numpy as np

from streetloc.arrays import Bytes, Pixels
from streetloc.demo.light import EVENING, NOON, OVERCAST, Light
from streetloc.demo.panels import UP
from streetloc.demo.scene import Scene
from streetloc.demo.streets import FRONTAGE_M
from streetloc.demo.town import Town
from streetloc.preprocessing.projection import Camera

_NIGHT = Light(
    (0.3, 0.3, 0.9), (0.4, 0.3, 0.15), (0.3, 0.26, 0.22), (6, 7, 14), (30, 26, 30), (34, 30, 32), 0.2
)
_LIGHTS = (NOON, OVERCAST, EVENING, _NIGHT)
_VIEWS_PER_SCENE = 12
_CIRCUIT_M = 240


def labelled_views(towns: int) -> Iterator[tuple[Pixels, Bytes]]:
    """Yield photos and their labels, taken from road and pavement, of each town under each light."""
    rng = np.random.default_rng(0)
    for seed in range(towns):
        town = Town.from_seed(seed, _CIRCUIT_M)
        for light in _LIGHTS:
            scene = Scene(town, light, int(rng.integers(2**32)))
            for _ in range(_VIEWS_PER_SCENE):
                across_m, turn_deg = rng.uniform(-0.8, 0.8) * FRONTAGE_M, rng.normal(0, 45)
                site = town.along_circuit(rng.uniform(0, _CIRCUIT_M)).at(0, across_m, turn_deg)
                heading_deg = float(np.degrees(np.arctan2(*site.along[:2])))
                camera = Camera(
                    448, 336, rng.uniform(45, 90), heading_deg, rng.normal(3, 7), rng.normal(0, 2)
                )
                frame = scene.render(site.origin + rng.uniform(1.5, 2.6) * UP, camera.rays())
                grainy = cv2.GaussianBlur(frame.pixels + rng.normal(0, 6, (336, 448, 1)), (3, 3), 0.6)
                yield np.clip(grainy, 0, 255).astype(np.uint8), frame.labels
