"""Daylight: its colours, its sky and its shadows."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from streetloc.arrays import Bytes, Floats, Mask
from streetloc.demo.canvas import Colour
from streetloc.demo.panels import Panel, stack_edges

_SKY_PX = 512
_SHADOW_PX_PER_M = 8
_CASTER_PX = 96
# More than the height by which a shadow map's pixel can be wrong about the surface that it was drawn from.
_SHADOW_BIAS_M = 0.25


@dataclass(frozen=True, slots=True)
class Light:
    """A time of day and its weather. `sun` and `ambient` are RGB gains; `cloud_cover` runs from 0 to 1."""

    towards_sun: tuple[float, float, float]
    sun: tuple[float, float, float]
    ambient: tuple[float, float, float]
    zenith: Colour
    horizon: Colour
    cloud: Colour
    cloud_cover: float


NOON = Light(
    (0.36, -0.48, 0.8),
    (0.5, 0.47, 0.38),
    (0.72, 0.75, 0.82),
    (84, 138, 216),
    (192, 214, 238),
    (250, 250, 252),
    0.3,
)
OVERCAST = Light(
    (-0.36, 0.48, 0.8),
    (0.04, 0.04, 0.04),
    (0.8, 0.82, 0.85),
    (176, 182, 194),
    (214, 217, 222),
    (226, 228, 232),
    0.7,
)
EVENING = Light(
    (-0.86, -0.32, 0.4),
    (0.55, 0.34, 0.12),
    (0.72, 0.66, 0.68),
    (92, 112, 168),
    (246, 196, 150),
    (238, 186, 170),
    0.4,
)


def sky(light: Light, rays: Floats) -> Bytes:
    """Return the sky's RGBA colour along rays, (3, rows, columns)."""
    scale = _SKY_PX / 2 / (1 + np.abs(rays[2]))
    x, y = rays[:2] * scale + (_SKY_PX - 1) / 2
    return np.asarray(
        cv2.remap(_dome(light), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )


@cache
def _dome(light: Light) -> Bytes:
    """Return the sky in stereographic projection, with the zenith in the middle."""
    rng = np.random.default_rng(round(100 * light.cloud_cover))
    offsets = np.linspace(-1, 1, _SKY_PX)
    low = np.minimum(np.hypot(offsets, offsets[:, None]), 1)[..., None] ** 3
    clear = np.array(light.zenith) * (1 - low) + np.array(light.horizon) * low
    octaves = (rng.standard_normal((size, size)) * 12 / size for size in (12, 24, 48, 96, 192))
    billows = sum(cv2.resize(octave, (_SKY_PX, _SKY_PX), interpolation=cv2.INTER_CUBIC) for octave in octaves)
    cover = np.clip(0.6 * np.atleast_3d(billows) + 2 * light.cloud_cover - 0.7, 0, 1) * (1 - low**3)
    colours = (clear * (1 - cover) + np.array(light.cloud) * cover).astype(np.uint8)
    return np.asarray(cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA), np.uint8)


class Shadows:
    """For each sunbeam, named by where it would reach the ground, the height at which a panel stops it."""

    def __init__(self, panels: list[Panel], light: Light) -> None:
        east, north, up = light.towards_sun
        self._to_map = _SHADOW_PX_PER_M * np.array([[1, 0, -east / up], [0, 1, -north / up]], np.float32)
        # Only faces turned from the sun cast shadows, so that a sunlit face cannot shade itself.
        averted = stack_edges(panels)[3] @ light.towards_sun < 0
        casters = [panel for panel, away in zip(panels, averted, strict=True) if away or panel.cutout]
        corner, right, rise, _ = stack_edges(casters)
        outlines = (
            np.stack([corner, corner + right, corner + rise, corner + right + rise], 1) @ self._to_map.T
        )
        self._origin = np.floor(outlines.min(axis=(0, 1))).astype(np.float32)
        outlines -= self._origin
        self._heights_m = np.zeros(outlines.max(axis=(0, 1)).astype(int)[::-1] + 2, np.float32)
        for panel, outline in zip(casters, outlines, strict=True):
            self._cast(panel, outline)

    def sunlit(self, points: Floats) -> Mask:
        """Return which points, (3, rows, columns), the sun reaches."""
        x, y = np.tensordot(self._to_map, points, 1) - self._origin[:, None, None]
        return np.asarray(cv2.remap(self._heights_m, x, y, cv2.INTER_LINEAR) < points[2] + _SHADOW_BIAS_M)

    def _cast(self, panel: Panel, outline: Floats) -> None:
        opaque = cv2.resize(panel.texture.reduced(1, 1), (_CASTER_PX, _CASTER_PX))[::-1, :, 3] > 127
        heights_m = (
            opaque * np.linspace(panel.corner, panel.corner + panel.up, _CASTER_PX, dtype=np.float32)[:, 2:]
        )
        low, high = outline.min(axis=0).astype(int), outline.max(axis=0).astype(int) + 2
        across, along = (outline[1:3] - outline[0]) / _CASTER_PX
        affine = np.column_stack([across, along, outline[0] - low + (across + along) / 2])
        window = self._heights_m[low[1] : high[1], low[0] : high[0]]
        np.maximum(window, cv2.warpAffine(heights_m, affine, window.shape[::-1]), out=window)
