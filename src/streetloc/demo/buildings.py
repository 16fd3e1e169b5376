"""Puts up terraces of buildings, with a garden here and there."""

import numpy as np
from numpy.random import Generator

from streetloc.demo.canvas import Canvas, pick, shade
from streetloc.demo.facades import Style, paint_facade, paint_wall
from streetloc.demo.furniture import railings, tree
from streetloc.demo.panels import Label, Panel, Site, Texture

DEPTH_M = 9.0
_ROOFS = [(150, 78, 56), (78, 82, 92), (108, 76, 62), (58, 58, 62), (96, 128, 116)]


def terrace(rng: Generator, site: Site, length_m: float) -> list[Panel]:
    """Return a row of buildings that stand along the site's x axis and face negative y."""
    widths = rng.uniform(6.5, 12, max(round(length_m / 9), 1))
    widths *= length_m / widths.sum()
    panels = []
    for number, (x, width_m) in enumerate(zip(np.cumsum(widths) - widths, widths, strict=True)):
        ends = number == 0, number == len(widths) - 1
        if not any(ends) and rng.random() < 0.08:
            panels.append(railings(site.at(x, 0), width_m))
            panels += tree(rng, site.at(x + width_m / 2, 4)) + tree(rng, site.at(x + width_m / 3, 12))
        else:
            panels += _building(rng, site.at(x, 0), width_m, ends)
    return panels


def _building(rng: Generator, site: Site, width_m: float, ends: tuple[bool, bool]) -> list[Panel]:
    """Return a building. `ends` says whether its left and right sides end the terrace and so have windows."""
    style = Style.draw(rng)
    bare = paint_wall(rng, style, DEPTH_M, style.height_m).texture()
    left, right = (paint_facade(rng, style, DEPTH_M) if end else bare for end in ends)
    sides = [site, site.at(width_m, 0, 90), site.at(width_m, DEPTH_M, 180), site.at(0, DEPTH_M, 270)]
    lengths = [width_m, DEPTH_M] * 2
    textures = [paint_facade(rng, style, width_m), right, bare, left]
    walls = [
        side.upright(length_m, style.height_m, texture, Label.BUILDING)
        for side, length_m, texture in zip(sides, lengths, textures, strict=True)
    ]
    first = int(rng.random() < 0.35)
    eaves_m, span_m = lengths[first], lengths[first + 1]
    rise_m = span_m * pick(rng, [0.04, 0.3, 0.42, 0.55])
    tiles, gable = _tiles(rng, eaves_m), _gable(rng, style, span_m, rise_m)
    eaves, ridge = (0, style.height_m), (span_m / 2, style.height_m + rise_m)
    slopes = [side.slope(eaves_m, eaves, ridge, tiles, Label.BUILDING) for side in sides[first::2]]
    gables = [
        side.upright(span_m, rise_m, gable, Label.BUILDING, style.height_m) for side in sides[1 - first :: 2]
    ]
    return walls + slopes + gables


def _tiles(rng: Generator, width_m: float) -> Texture:
    colour = pick(rng, _ROOFS)
    canvas = Canvas(width_m, 6, colour, px_per_m=16)
    canvas.mottle(rng, 0.08, 0.4, 0.3)
    canvas.courses(0.4, 0.3, shade(colour, 0.75))
    return canvas.texture()


def _gable(rng: Generator, style: Style, width_m: float, rise_m: float) -> Texture:
    canvas = Canvas(width_m, rise_m, style.wall, clear=True)
    outline = [(0, 0), (width_m / 2, rise_m), (width_m, 0)]
    canvas.polygon(outline, style.wall)
    canvas.mottle(rng, 0.05, 0.4, 0.2)
    canvas.line(outline, 0.3, style.trim)
    if rise_m > 2:
        canvas.disc(width_m / 2, rise_m * 0.4, 0.55, style.trim)
        canvas.disc(width_m / 2, rise_m * 0.4, 0.42, shade(style.paint, 0.5))
    return canvas.texture()
