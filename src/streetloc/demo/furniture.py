"""Trees, lamp posts and railings."""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

from streetloc.demo.canvas import Canvas, pick, plain, shade
from streetloc.demo.panels import Label, Panel, Site, Texture

_IRON = (42, 46, 48)
_BARK = (74, 62, 50)
_LEAVES = [(74, 108, 48), (58, 92, 50), (104, 126, 54)]
_TREE_KINDS = 4


def crossed(site: Site, width_m: float, height_m: float, texture: Texture, label: Label) -> list[Panel]:
    """Return cutouts that cross at the site, so that a figure has bulk from every side."""
    starts = (site.at(0, 0, turn_deg).at(-width_m / 2, 0) for turn_deg in (15, 75, 135))
    return [start.upright(width_m, height_m, texture, label, cutout=True) for start in starts]


def tree(rng: Generator, site: Site) -> list[Panel]:
    """Return a tree."""
    height_m = rng.uniform(6, 9)
    return crossed(site, 0.6 * height_m, height_m, _tree(int(rng.integers(_TREE_KINDS))), Label.VEGETATION)


def lamp(site: Site) -> list[Panel]:
    """Return a lamp post whose arm reaches along the site's x axis."""
    canvas = Canvas(1.6, 0.8, _IRON, clear=True)
    canvas.line([(0, 0), (0.3, 0.55), (1.2, 0.65)], 0.08, _IRON)
    canvas.box(0.95, 0.45, 0.6, 0.16, (215, 215, 205))
    arm = site.upright(1.6, 0.8, canvas.texture(), Label.POLE, 5.7, cutout=True)
    return [arm, *crossed(site, 0.14, 5.8, plain(_IRON), Label.POLE)]


def railings(site: Site, length_m: float) -> Panel:
    """Return railings on a low wall."""
    canvas = Canvas(length_m, 1.7, _IRON, clear=True)
    for x in np.arange(0, length_m, 0.18).tolist():
        canvas.box(x, 0, 0.06, 1.7, _IRON)
    canvas.box(0, 1.45, length_m, 0.06, _IRON)
    canvas.box(0, 0, length_m, 0.55, (150, 142, 128))
    return site.upright(length_m, 1.7, canvas.texture(), Label.FENCE, cutout=True)


@cache
def _tree(kind: int) -> Texture:
    rng = np.random.default_rng(kind)
    green = pick(rng, _LEAVES)
    canvas = Canvas(4.8, 8, shade(green, 0.7), clear=True, px_per_m=48)
    canvas.line([(2.4, 0), (2.4, 4)], 0.26, _BARK)
    for turn, reach in rng.uniform(0, (2 * math.pi, 1), (46, 2)).tolist():
        x, y = 2.4 + 1.6 * reach**0.5 * math.cos(turn), 5.3 + 1.9 * reach**0.5 * math.sin(turn)
        canvas.line([(2.4, 2.8), ((x + 2.4) / 2, y - 1), (x, y)], 0.04, _BARK)
        for dx, dy, glint in rng.normal(0, (0.27, 0.24, 0.16), (70, 3)).tolist():
            canvas.disc(x + dx, y + dy, 0.06, shade(green, max(0.35 + 0.1 * y + 0.7 * dy + glint, 0.25)))
    canvas.mottle(rng, 0.14, 0.06, 0.1)
    return canvas.texture()
