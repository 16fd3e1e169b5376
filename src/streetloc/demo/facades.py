"""Paints walls, windows, doors and shopfronts, in a style drawn afresh for every building."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from streetloc.demo.canvas import Canvas, Colour, pick, shade
from streetloc.demo.panels import Texture

_GROUND_FLOOR_M = 3.8
_BRICK = [(158, 78, 58), (120, 62, 50), (190, 150, 100), (178, 104, 70), (92, 78, 76)]
_STONE = [(205, 192, 165), (165, 162, 155), (190, 160, 125), (128, 126, 124)]
_PLASTER = [
    (236, 230, 215),
    (228, 196, 120),
    (220, 160, 140),
    (160, 190, 205),
    (170, 195, 160),
    (205, 125, 80),
    (190, 175, 200),
]
_BOARDS = [(140, 48, 42), (70, 100, 130), (215, 215, 205), (70, 95, 78), (200, 165, 75)]
_TIMBERED = [(235, 226, 205), (226, 200, 150)]
# Each material's colours, and the width and height of its units.
_MATERIALS = [
    (_BRICK, (0.34, 0.16)),
    (_BRICK, (0.34, 0.16)),
    (_STONE, (0.9, 0.42)),
    (_PLASTER, None),
    (_PLASTER, None),
    (_BOARDS, (6.0, 0.22)),
    (_TIMBERED, None),
]
_TRIMS = [(240, 238, 230), (225, 215, 190), (240, 238, 230), (62, 58, 56), (175, 170, 160)]
_PAINTS = [
    (28, 70, 52),
    (128, 28, 34),
    (28, 48, 98),
    (34, 34, 38),
    (196, 140, 36),
    (30, 115, 125),
    (92, 56, 36),
    (98, 48, 96),
    (190, 70, 36),
]
_GLASS = [(38, 46, 56), (58, 74, 92), (28, 30, 34), (92, 112, 132)]
_LETTERING = (245, 238, 215)
_IRON = (32, 32, 36)
_NAMES = [
    "CORNER",
    "OLD",
    "CITY",
    "STAR",
    "RIVER",
    "PARK",
    "GOLDEN",
    "NORTH",
    "MARKET",
    "SUN",
    "OAK",
    "UNION",
]
_TRADES = [
    "BAKERY",
    "BOOKS",
    "CAFE",
    "BANK",
    "HOTEL",
    "SHOES",
    "FLOWERS",
    "PHARMACY",
    "CYCLES",
    "DELI",
    "MUSIC",
    "TOYS",
    "PIZZA",
    "OPTICS",
    "LAUNDRY",
    "CINEMA",
    "TOOLS",
    "GROCER",
]


@dataclass(frozen=True, slots=True)
class Style:
    """What the walls of one building share."""

    wall: Colour
    unit_m: tuple[float, float] | None
    timbered: bool
    trim: Colour
    paint: Colour
    floors: int
    floor_m: float
    bay_m: float
    window_m: tuple[float, float]
    panes: tuple[int, int]
    head: str
    fitting: str
    ornament: str

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        """Return a style at random."""
        colours, unit_m = pick(rng, _MATERIALS)
        bay_m = rng.uniform(1.9, 3.3)
        return cls(
            wall=tuple(np.clip(pick(rng, colours) + rng.normal(0, 5, 3), 0, 255).tolist()),
            unit_m=unit_m,
            timbered=colours is _TIMBERED,
            trim=pick(rng, _TRIMS),
            paint=pick(rng, _PAINTS),
            floors=pick(rng, [1, 1, 2, 2, 2, 3, 3, 4]),
            floor_m=rng.uniform(2.8, 3.4),
            bay_m=bay_m,
            window_m=(bay_m * pick(rng, [0.35, 0.42, 0.5, 0.6, 0.8]), rng.uniform(1.2, 1.9)),
            panes=(int(rng.integers(1, 4)), int(rng.integers(1, 5))),
            head=pick(rng, ["plain", "lintel", "arch", "pediment"]),
            fitting=pick(rng, ["none", "none", "shutters", "balcony", "flowers"]),
            ornament=pick(rng, ["none", "bands", "quoins", "pilasters"]),
        )

    @property
    def height_m(self) -> float:
        """The height of the eaves."""
        return _GROUND_FLOOR_M + self.floors * self.floor_m + 0.6


def paint_wall(rng: Generator, style: Style, width_m: float, height_m: float) -> Canvas:
    """Return bare, weathered wall."""
    canvas = Canvas(width_m, height_m, style.wall)
    if style.unit_m:
        canvas.mottle(rng, 0.07, *style.unit_m)
        canvas.courses(*style.unit_m, shade(style.wall, 0.75))
    canvas.mottle(rng, 0.035, 0.6, 2.5)
    return canvas


def paint_facade(rng: Generator, style: Style, width_m: float) -> Texture:
    """Return the street front of a building."""
    canvas = paint_wall(rng, style, width_m, style.height_m)
    bays = max(round((width_m - 0.6) / style.bay_m), 2)
    edges = np.linspace(0.3, width_m - 0.3, bays + 1).tolist()
    centres = np.convolve(edges, [0.5, 0.5], "valid").tolist()
    levels = [_GROUND_FLOOR_M + floor * style.floor_m for floor in range(style.floors)]
    (_timbers if style.timbered else _ornament)(canvas, style, edges, levels)
    for level in levels:
        for x in centres:
            _window(canvas, rng, style, x, level + 0.75)
    (_shop if rng.random() < 0.6 else _entrance)(canvas, rng, style, centres)
    canvas.box(0, style.height_m - 0.5, width_m, 0.5, shade(style.wall, 0.55))
    canvas.box(0, style.height_m - 0.35, width_m, 0.35, style.trim)
    canvas.box(0.05, 0, 0.1, style.height_m, _IRON)
    canvas.mottle(rng, 0.03, 0.08, 0.08)
    return canvas.texture()


def _timbers(canvas: Canvas, style: Style, edges: list[float], levels: list[float]) -> None:
    beam = shade(style.paint, 0.5)
    for level in levels:
        zigzag = [
            (x, level + 0.7 * (i % 2)) for i, x in enumerate(np.linspace(0, canvas.width_m, 2 * len(edges)))
        ]
        canvas.line(zigzag, 0.1, beam)
        canvas.box(0, level - 0.1, canvas.width_m, 0.22, beam)
    for x in edges:
        canvas.box(x - 0.1, levels[0], 0.2, canvas.height_m, beam)


def _ornament(canvas: Canvas, style: Style, edges: list[float], levels: list[float]) -> None:
    if style.ornament == "bands":
        for level in levels:
            _ledge(canvas, style, 0, level + 0.1, canvas.width_m)
    elif style.ornament == "pilasters":
        for x in edges:
            canvas.box(x - 0.16, levels[0], 0.4, canvas.height_m, shade(style.wall, 0.65))
            canvas.box(x - 0.16, levels[0], 0.32, canvas.height_m, style.trim)
    elif style.ornament == "quoins":
        for course in range(int(canvas.height_m / 0.45)):
            reach = 0.7 if course % 2 else 0.4
            for x in (0, canvas.width_m - reach):
                canvas.box(x, course * 0.45, reach, 0.39, style.trim)


def _ledge(canvas: Canvas, style: Style, x: float, y: float, width: float) -> None:
    canvas.box(x, y - 0.1, width, 0.1, shade(style.wall, 0.5))
    canvas.box(x, y, width, 0.13, style.trim)


def _window(canvas: Canvas, rng: Generator, style: Style, centre: float, y: float) -> None:
    width, height = style.window_m
    x, top, glass = centre - width / 2, y + height, pick(rng, _GLASS)
    if style.head == "arch" and width < 1.5:
        canvas.disc(centre, top - 0.1, width / 2 + 0.13, style.trim)
        canvas.disc(centre, top - 0.1, width / 2 - 0.03, glass)
    elif style.head == "pediment":
        canvas.polygon(
            [(x - 0.25, top + 0.16), (centre, top + 0.55), (x + width + 0.25, top + 0.16)], style.trim
        )
    elif style.head == "lintel":
        canvas.box(x - 0.22, top + 0.1, width + 0.44, 0.26, shade(style.trim, 0.85))
    canvas.box(x - 0.09, y, width + 0.18, height + 0.09, style.trim)
    canvas.box(x, y, width, height, shade(glass, 0.5))
    canvas.box(x + 0.08, y, width - 0.08, height - 0.12, glass)
    if rng.random() < 0.45:
        blind = rng.uniform(0.2, 0.7) * height
        canvas.box(
            x + 0.08, top - 0.12 - blind, width - 0.08, blind, shade(_LETTERING, rng.uniform(0.5, 0.8))
        )
    for bar in range(1, style.panes[0]):
        canvas.box(x + width * bar / style.panes[0] - 0.03, y, 0.06, height, style.trim)
    for bar in range(1, style.panes[1]):
        canvas.box(x, y + height * bar / style.panes[1], width, 0.05, style.trim)
    _ledge(canvas, style, x - 0.18, y - 0.1, width + 0.36)
    _fitting(canvas, rng, style, x, y)


def _fitting(canvas: Canvas, rng: Generator, style: Style, x: float, y: float) -> None:
    width, height = style.window_m
    if style.fitting == "shutters":
        for left in (x - 0.5, x + width + 0.1):
            canvas.box(left, y, 0.4, height, shade(style.paint, 1.3))
            for slat in np.arange(0.1, height - 0.1, 0.16).tolist():
                canvas.box(left + 0.06, y + slat, 0.28, 0.04, shade(style.paint, 0.7))
    elif style.fitting == "balcony":
        _ledge(canvas, style, x - 0.35, y - 0.45, width + 0.7)
        canvas.box(x - 0.3, y + 0.55, width + 0.6, 0.06, _IRON)
        for bar in np.arange(x - 0.3, x + width + 0.3, 0.13).tolist():
            canvas.box(bar, y - 0.32, 0.04, 0.9, _IRON)
    elif style.fitting == "flowers":
        for dx, dy in rng.uniform(0, (width, 0.25), (24, 2)):
            canvas.disc(x + dx, y + dy, 0.07, pick(rng, [(52, 92, 44), (70, 115, 50), (200, 50, 70)]))
        canvas.box(x, y - 0.2, width, 0.2, style.paint)


def _door(canvas: Canvas, rng: Generator, style: Style, centre: float) -> None:
    colour = pick(rng, _PAINTS)
    canvas.box(centre - 0.68, 0, 1.36, 2.8, style.trim)
    canvas.box(centre - 0.52, 2.3, 1.04, 0.38, _GLASS[0])
    canvas.box(centre - 0.52, 0.15, 1.04, 2.08, colour)
    for x in (centre - 0.4, centre + 0.07):
        canvas.box(x, 0.35, 0.33, 0.65, shade(colour, 0.65))
        canvas.box(x, 1.2, 0.33, 0.85, shade(colour, 0.65))
    canvas.text(str(rng.integers(10, 99)), centre - 0.2, 2.36, 0.4, 0.26, _LETTERING)


def _entrance(canvas: Canvas, rng: Generator, style: Style, centres: list[float]) -> None:
    canvas.box(0, 0, canvas.width_m, rng.uniform(0.3, 0.8), shade(pick(rng, _STONE), 0.6))
    door = pick(rng, centres)
    for x in centres:
        if x != door:
            _window(canvas, rng, style, x, 1.1)
    _door(canvas, rng, style, door)


def _shop(canvas: Canvas, rng: Generator, style: Style, centres: list[float]) -> None:
    inner = canvas.width_m - 0.8
    canvas.box(0.4, 0, inner, _GROUND_FLOOR_M - 0.05, style.paint)
    panes = np.linspace(0.55, canvas.width_m - 0.4, rng.integers(3, 7), retstep=True)
    for x in panes[0][:-1]:
        width = float(panes[1]) - 0.15
        canvas.box(x, 0.55, width, 2.2, pick(rng, _GLASS))
        for dx, shelf, size in rng.uniform((0, 0, 0.1), (width - 0.4, 3, 0.4), (int(5 * width), 3)):
            canvas.box(
                x + dx, 0.62 + 0.55 * int(shelf), size, 0.5 - size, shade(pick(rng, _PLASTER + _PAINTS), 0.75)
            )
    _door(canvas, rng, style, pick(rng, centres))
    board, letters = pick(
        rng, [(style.paint, _LETTERING), (style.paint, (240, 200, 90)), (_LETTERING, style.paint)]
    )
    words = f"{pick(rng, _NAMES)} {pick(rng, _TRADES)}"
    length = min(len(words) * rng.uniform(0.35, 0.55), inner - 0.6)
    canvas.box(0.5, 2.92, inner - 0.2, 0.76, board)
    canvas.text(words, (canvas.width_m - length) / 2, 3.05, length, 0.5, letters)
    if rng.random() < 0.4:
        stripes = shade(pick(rng, _PAINTS), 1.4), _LETTERING
        for stripe in range(int(inner / 0.3)):
            canvas.box(0.45 + 0.3 * stripe, 2.35, 0.3, 0.52, stripes[stripe % 2])
            canvas.disc(0.6 + 0.3 * stripe, 2.35, 0.13, shade(stripes[stripe % 2], 0.8))
