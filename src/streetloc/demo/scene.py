"""Renders the town at one moment, along any image of rays."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streetloc.arrays import Bytes, Floats, Pixels
from streetloc.demo.light import Light, Shadows, sky
from streetloc.demo.panels import Label, stack_edges
from streetloc.demo.town import Town
from streetloc.demo.tracing import trace
from streetloc.demo.traffic import traffic

# Gains are kept as bytes, in which this stands for 1.
_UNIT_GAIN = 128
_CUTOUT_SUNSHINE = 0.6


@dataclass(frozen=True, slots=True)
class Frame:
    """A rendered image, with each pixel's `Label` and its distance, which is infinite for the sky."""

    pixels: Pixels
    labels: Bytes
    depth_m: Floats


class Scene:
    """A town under one light, with the traffic that a seed gives."""

    def __init__(self, town: Town, light: Light, traffic_seed: int) -> None:
        rng = np.random.default_rng(traffic_seed)
        self._panels = town.panels + [panel for street in town.streets for panel in traffic(rng, street)]
        self._light, self._shadows = light, _shadows(town, light)
        # Each table ends with the sky, where a miss's panel number of -1 finds it.
        self._labels = np.array([*(panel.label for panel in self._panels), Label.SKY], np.uint8)
        sunshine = np.maximum(stack_edges(self._panels)[3] @ light.towards_sun, 0)
        sunshine[[panel.cutout for panel in self._panels]] = _CUTOUT_SUNSHINE
        gains = np.ones((len(self._labels), 2, 4))
        gains[:-1, :, :3] = light.ambient + np.multiply.outer(np.outer(sunshine, [0, 1]), light.sun)
        self._gains = np.rint(gains * _UNIT_GAIN).astype(np.uint8).reshape(-1, 4)

    def render(self, position_m: ArrayLike, rays: Floats) -> Frame:
        """Return what is seen from a point (east, north, up) along unit rays, (rows, columns, 3)."""
        origin, rays = (
            np.asarray(position_m, float),
            np.ascontiguousarray(np.moveaxis(rays, -1, 0), np.float32),
        )
        hits = trace(self._panels, origin, rays)
        missed = hits.panel < 0
        depth_m = 1 / (hits.nearness + missed)
        sunlit = self._shadows.sunlit(rays * depth_m + origin.astype(np.float32)[:, None, None])
        colours = cv2.copyTo(sky(self._light, rays), missed.view(np.uint8), np.ascontiguousarray(hits.texels))
        lit = cv2.multiply(colours, self._gains.take(2 * hits.panel + sunlit, axis=0), scale=1 / _UNIT_GAIN)
        depth_m[missed] = np.inf
        return Frame(
            np.asarray(cv2.cvtColor(lit, cv2.COLOR_RGBA2RGB), np.uint8),
            self._labels.take(hits.panel),
            depth_m,
        )


def panorama_rays(width: int, heading_deg: float) -> Floats:
    """Return the rays, (width / 2, width, 3), of a level panorama whose centre column has a given bearing."""
    bearing = np.radians(heading_deg + 360 * ((np.arange(width) + 0.5) / width - 0.5), dtype=np.float32)
    drop = np.radians(180 * (np.arange(width // 2)[:, None] + 0.5) / (width // 2), dtype=np.float32)
    planes = np.broadcast_arrays(np.sin(drop) * np.sin(bearing), np.sin(drop) * np.cos(bearing), np.cos(drop))
    return np.moveaxis(np.stack(planes), 0, -1)


@lru_cache(maxsize=3)
def _shadows(town: Town, light: Light) -> Shadows:
    return Shadows(town.panels, light)
