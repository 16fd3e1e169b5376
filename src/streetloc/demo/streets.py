"""Lays a straight street: its carriageway, markings, pavements, trees and lamps."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from streetloc.demo.canvas import Canvas, shade
from streetloc.demo.furniture import lamp, tree
from streetloc.demo.panels import Label, Panel, Site, Texture

KERB_M = 5.0
"""The distance from a street's centre line to its kerbs."""
FRONTAGE_M = 8.0
"""The distance from a street's centre line to its buildings."""
_PIECE_M = 8.0
_ASPHALT, _SLABS, _WHITE = (98, 98, 102), (162, 156, 148), (222, 222, 216)


@dataclass(frozen=True, slots=True)
class Street:
    """A centre line that runs along its site's x axis, from one junction to the next or to a dead end."""

    site: Site
    length_m: float


def pave(rng: Generator, street: Street) -> list[Panel]:
    """Return a street's surfaces and furniture, up to the junctions at its ends."""
    count = round((street.length_m - 2 * KERB_M) / _PIECE_M)
    piece_m = (street.length_m - 2 * KERB_M) / count
    panels = []
    for number in range(count):
        site = street.site.at(KERB_M + number * piece_m, 0)
        crossing = number in (0, count - 1)
        road = _asphalt("zebra" if crossing else "lanes", int(rng.integers(4)))
        panels.append(site.slope(piece_m, (-KERB_M, 0), (KERB_M, 0), road, Label.ROAD))
        for kerb in (site.at(0, KERB_M), site.at(piece_m, -KERB_M, 180)):
            # Pavements overlap at corners, where a hair's difference in height decides which shows.
            z = 0.002 * abs(site.along[0])
            panels.append(kerb.slope(piece_m, (0, z), (FRONTAGE_M - KERB_M, z), _slabs(), Label.PAVEMENT))
            if number % 3 == 1:
                panels += lamp(kerb.at(1, 0.5, -90))
            elif not crossing and rng.random() < 0.3:
                panels += tree(rng, kerb.at(rng.uniform(1, piece_m - 1), 0.6))
    return panels


def junction(site: Site) -> Panel:
    """Return the square of carriageway where streets meet."""
    return site.at(-KERB_M, 0).slope(2 * KERB_M, (-KERB_M, 0), (KERB_M, 0), _asphalt("bare", 0), Label.ROAD)


@cache
def _asphalt(marking: str, wear: int) -> Texture:
    rng = np.random.default_rng(wear)
    canvas = Canvas(_PIECE_M, 2 * KERB_M, _ASPHALT)
    canvas.box(rng.uniform(0, 5), rng.uniform(1, 8), rng.uniform(1, 3), 0.9, shade(_ASPHALT, 0.9))
    canvas.disc(rng.uniform(1, 7), rng.uniform(2, 8), 0.3, shade(_ASPHALT, 0.7))
    if marking == "zebra":
        for stripe in range(9):
            canvas.box(2.5, 0.75 + stripe, 3, 0.5, _WHITE)
    elif marking == "lanes":
        canvas.box(2, KERB_M - 0.07, 3.5, 0.14, _WHITE)
        for y in (0.3, 2 * KERB_M - 0.4):
            canvas.box(0, y, _PIECE_M, 0.1, (205, 180, 80))
    canvas.mottle(rng, 0.03, 4, 0.6)
    canvas.mottle(rng, 0.05, 0.04, 0.04)
    return canvas.texture()


@cache
def _slabs() -> Texture:
    rng = np.random.default_rng(0)
    canvas = Canvas(_PIECE_M, FRONTAGE_M - KERB_M, _SLABS)
    canvas.mottle(rng, 0.04, 0.8, 0.5)
    canvas.courses(0.8, 0.5, shade(_SLABS, 0.75))
    canvas.box(0, 0, _PIECE_M, 0.34, shade(_SLABS, 1.15))
    canvas.box(0, 0, _PIECE_M, 0.14, shade(_SLABS, 0.5))
    canvas.mottle(rng, 0.03, 0.04, 0.04)
    return canvas.texture()
