"""The textured rectangles that the whole town is made of. Axes are east, north and up, in metres."""

from dataclasses import dataclass, field
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streetloc.arrays import Bytes, Floats

UP = np.array([0.0, 0.0, 1.0])


class Label(IntEnum):
    """What a pixel shows, numbered as in CamVid."""

    SKY = 0
    BUILDING = 1
    POLE = 2
    ROAD = 3
    PAVEMENT = 4
    VEGETATION = 5
    FENCE = 7
    CAR = 8
    PEDESTRIAN = 9


@dataclass(frozen=True, eq=False)
class Texture:
    """An RGBA picture. Where alpha is under a half, rays pass through."""

    texels: Bytes
    _reductions: dict[tuple[int, int], Bytes] = field(default_factory=dict, repr=False)

    def reduced(self, across: int, down: int) -> Bytes:
        """Return the picture with its width and its height each halved so many times."""
        if across == down == 0:
            return self.texels
        if (across, down) not in self._reductions:
            larger = self.reduced(across - (across >= down), down - (down >= across))
            height, width = self.texels.shape[:2]
            size = max(width >> across, 1), max(height >> down, 1)
            self._reductions[across, down] = np.asarray(cv2.resize(larger, size), np.uint8)
        return self._reductions[across, down]


@dataclass(frozen=True, slots=True, eq=False)
class Panel:
    """A rectangle, given by its texture's bottom left corner and the edges that leave it.

    It is seen only from the side on which the texture reads correctly, unless it is a `cutout`: a flat
    stand-in for something round or thin, which is seen and lit alike from all sides.
    """

    corner: Floats
    right: Floats
    up: Floats
    texture: Texture
    label: Label
    cutout: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    """A spot on the ground with axes of its own: x runs along `along`, y to the left of that, and z up."""

    origin: Floats
    along: Floats

    def vector(self, xyz: ArrayLike) -> Floats:
        """Return a local offset in the town's axes."""
        east, north, _ = self.along
        return np.asarray(np.asarray(xyz) @ np.array([[east, north, 0], [-north, east, 0], UP]))

    def at(self, x: float, y: float, turn_deg: float = 0) -> Site:
        """Return the site at a local offset, turned anticlockwise."""
        turn = np.radians(turn_deg)
        return Site(self.origin + self.vector([x, y, 0]), self.vector([np.cos(turn), np.sin(turn), 0]))

    def upright(
        self,
        width_m: float,
        height_m: float,
        texture: Texture,
        label: Label,
        base_m: float = 0,
        cutout: bool = False,
    ) -> Panel:
        """Return a panel that stands on the x axis and faces negative y."""
        return Panel(self.origin + base_m * UP, width_m * self.along, height_m * UP, texture, label, cutout)

    def slope(
        self,
        width_m: float,
        start: tuple[float, float],
        end: tuple[float, float],
        texture: Texture,
        label: Label,
    ) -> Panel:
        """Return a panel that is level along x and runs between two (y, z) points."""
        corner, up = self.vector([(0, *start), (0, end[0] - start[0], end[1] - start[1])])
        return Panel(self.origin + corner, width_m * self.along, up, texture, label)


def stack_edges(panels: list[Panel]) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the panels' corners, right edges, up edges and unit normals, each (panels, 3)."""
    corner, right, up = np.array([(p.corner, p.right, p.up) for p in panels]).swapaxes(0, 1)
    normal = np.cross(right, up)
    return corner, right, up, normal / np.linalg.norm(normal, axis=1, keepdims=True)
