"""Cars and people, which differ from one pass to the next."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from streetloc.demo.canvas import Canvas, Colour, pick, plain, shade
from streetloc.demo.furniture import crossed
from streetloc.demo.panels import Label, Panel, Site, Texture
from streetloc.demo.streets import FRONTAGE_M, KERB_M, Street

_PAINTS = [
    (228, 228, 230),
    (165, 170, 176),
    (36, 38, 44),
    (165, 32, 34),
    (38, 68, 138),
    (84, 90, 98),
    (48, 96, 78),
]
_GLASS, _RUBBER = (40, 52, 62), (22, 22, 24)
_WIDTH_M = 1.75
# A body's outline, from the front bumper over the roof to the back one, as (distance back, height).
_Outline = tuple[tuple[float, float], ...]
_BODIES: list[_Outline] = [
    ((0, 0.22), (0.08, 0.76), (1.05, 0.95), (1.8, 1.42), (3.1, 1.42), (3.85, 1.0), (4.3, 0.22)),
    ((0, 0.22), (0.08, 0.78), (0.85, 0.98), (1.55, 1.5), (3.3, 1.5), (3.8, 1.0), (3.9, 0.22)),
    ((0, 0.25), (0.06, 0.95), (0.7, 1.2), (1.35, 1.95), (4.55, 1.95), (4.68, 1.25), (4.7, 0.25)),
]


def traffic(rng: Generator, street: Street) -> list[Panel]:
    """Return the parked cars, moving cars and people on a street."""
    panels = []
    for side in (street.site, street.site.at(street.length_m, 0, 180)):
        for x in np.arange(FRONTAGE_M + 8, street.length_m - FRONTAGE_M, 6.5).tolist():
            for y, share in ((KERB_M - 1.1, 0.25), (1.7, 0.07)):
                if rng.random() < share:
                    panels += _car(side.at(x + rng.random(), -y, 90), pick(rng, _BODIES), pick(rng, _PAINTS))
            if rng.random() < 0.15:
                spot = side.at(x + rng.uniform(-3, 3), rng.uniform(KERB_M + 1, FRONTAGE_M - 0.5))
                panels += crossed(
                    spot, 0.6, rng.uniform(1.6, 1.9), _person(pick(rng, _PAINTS)), Label.PEDESTRIAN
                )
    return panels


def _car(site: Site, body: _Outline, paint: Colour) -> list[Panel]:
    """Return a car with its nose at the site and its tail towards positive y."""
    site = site.at(-_WIDTH_M / 2, 0)
    length_m, height_m = np.max(body, axis=0)
    flank, mirrored, shadow, *skins = _car_textures(body, paint)
    return [
        site.at(_WIDTH_M, 0, 90).upright(length_m, height_m, flank, Label.CAR),
        site.at(0, length_m, 270).upright(length_m, height_m, mirrored, Label.CAR),
        site.at(-0.1, 0).slope(_WIDTH_M + 0.2, (0, 0.01), (length_m, 0.01), shadow, Label.ROAD),
        *(
            site.slope(_WIDTH_M, *ends, skin, Label.CAR)
            for ends, skin in zip(pairwise(body), skins, strict=True)
        ),
    ]


@cache
def _car_textures(body: _Outline, paint: Colour) -> tuple[Texture, ...]:
    """Return both flanks, the shadow beneath, and a texture for each stretch of the outline."""
    screen = Canvas(_WIDTH_M, 0.8, paint)
    screen.polygon([(0.08, 0.06), (0.14, 0.74), (_WIDTH_M - 0.14, 0.74), (_WIDTH_M - 0.08, 0.06)], _GLASS)
    metal, glazed = plain(paint), screen.texture()
    nose, tail = _car_end(paint, (235, 235, 220)), _car_end(paint, (175, 24, 24))
    flank = _flank(body, paint)
    # The outline runs downwards at the back, so the tail's texture is upside down.
    mirrored, tail = Texture(flank.texels[:, ::-1].copy()), Texture(tail.texels[::-1].copy())
    return flank, mirrored, plain((36, 36, 40)), nose, metal, glazed, metal, glazed, tail


def _flank(body: _Outline, paint: Colour) -> Texture:
    length_m, height_m = np.max(body, axis=0)
    canvas = Canvas(length_m, height_m, shade(paint, 0.6), clear=True, px_per_m=64)
    canvas.polygon(body, paint)
    canvas.box(0.02, 0.22, length_m - 0.1, 0.3, shade(paint, 0.75))
    canvas.polygon(np.add(body[2:6], [(0.2, 0), (0.06, -0.09), (-0.1, -0.09), (-0.25, 0)]), _GLASS)
    for x in (body[3][0] + 0.65, body[4][0] - 0.05):
        canvas.box(x, 0.9, 0.09, height_m - 0.95, paint)
        canvas.box(x, 0.3, 0.02, 0.65, shade(paint, 0.45))
        canvas.box(x - 0.25, 0.8, 0.16, 0.04, _RUBBER)
    for x in (0.78, length_m - 0.85):
        for radius, colour in ((0.35, _RUBBER), (0.2, (170, 172, 176)), (0.06, _RUBBER)):
            canvas.disc(x, 0.33, radius, colour)
    return canvas.texture()


def _car_end(paint: Colour, lights: Colour) -> Texture:
    canvas = Canvas(_WIDTH_M, 0.7, paint, px_per_m=64)
    canvas.box(0, 0, _WIDTH_M, 0.16, _RUBBER)
    canvas.box(0.5, 0.45, _WIDTH_M - 1, 0.14, shade(paint, 0.3))
    canvas.box(0.62, 0.2, _WIDTH_M - 1.24, 0.13, (230, 225, 190))
    for x in (0.05, _WIDTH_M - 0.4):
        canvas.box(x, 0.45, 0.35, 0.17, lights)
    return canvas.texture()


@cache
def _person(coat: Colour) -> Texture:
    canvas = Canvas(0.6, 1.75, coat, clear=True, px_per_m=64)
    canvas.line([(0.18, 0), (0.25, 0.9), (0.35, 0.9), (0.42, 0)], 0.13, (44, 50, 70))
    canvas.line([(0.07, 0.85), (0.14, 1.4), (0.46, 1.4), (0.53, 0.85)], 0.09, shade(coat, 0.8))
    canvas.box(0.14, 0.8, 0.32, 0.66, coat)
    canvas.disc(0.3, 1.64, 0.11, (58, 42, 32))
    canvas.disc(0.3, 1.59, 0.09, (196, 150, 120))
    return canvas.texture()
