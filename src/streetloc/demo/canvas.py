"""Paints textures, in metres from the bottom left corner."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from streetloc.arrays import Ints
from streetloc.demo.panels import Texture

Colour = tuple[float, ...]
"""Red, green and blue, from 0 to 255."""


def pick[T](rng: Generator, options: Sequence[T]) -> T:
    """Return one of the options at random."""
    return options[int(rng.integers(len(options)))]


def shade(colour: Colour, gain: float) -> Colour:
    """Return a lighter or darker version of a colour."""
    return tuple([min(channel * gain, 255) for channel in colour])


class Canvas:
    """A texture being painted. A `clear` one lets rays through wherever nothing is painted."""

    def __init__(
        self, width_m: float, height_m: float, colour: Colour, clear: bool = False, px_per_m: float = 26
    ) -> None:
        self.width_m, self.height_m, self._px_per_m = width_m, height_m, px_per_m
        fill = np.array([[[*colour, 0 if clear else 255]]], np.uint8)
        self._texels = fill.repeat(round(width_m * px_per_m), 1).repeat(round(height_m * px_per_m), 0)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Fill a rectangle."""
        scale, rows = self._px_per_m, len(self._texels)
        left, right = round(x * scale), round((x + width) * scale)
        bottom, top = rows - round(y * scale), rows - round((y + height) * scale)
        cv2.rectangle(
            self._texels, (left, top), (max(right - 1, left), max(bottom - 1, top)), (*colour, 255), -1
        )

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        """Fill a polygon."""
        cv2.fillPoly(self._texels, [self._to_px(points)], (*colour, 255))

    def line(self, points: ArrayLike, thickness: float, colour: Colour) -> None:
        """Draw a line through some points."""
        pixels = max(round(thickness * self._px_per_m), 1)
        cv2.polylines(self._texels, [self._to_px(points)], False, (*colour, 255), pixels)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """Fill a circle."""
        centre = round(x * self._px_per_m), len(self._texels) - round(y * self._px_per_m)
        cv2.circle(self._texels, centre, round(radius * self._px_per_m), (*colour, 255), -1)

    def text(self, words: str, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Write words so that they fill a rectangle, which must lie on the canvas."""
        ink = np.zeros((96, 64 * len(words)), np.uint8)
        cv2.putText(ink, words, (8, 64), cv2.FONT_HERSHEY_DUPLEX, 1.5, (255,), 3)
        ink_x, ink_y, ink_width, ink_height = cv2.boundingRect(ink)
        (left, top), (right, bottom) = self._to_px([(x, y + height), (x + width, y)])
        letters = ink[ink_y : ink_y + ink_height, ink_x : ink_x + ink_width]
        cover = (
            cv2.resize(letters, (right - left, bottom - top), interpolation=cv2.INTER_AREA)[..., None] / 255
        )
        area = self._texels[top:bottom, left:right, :3]
        area[:] = area * (1 - cover) + np.array(colour) * cover

    def mottle(self, rng: Generator, strength: float, width: float, height: float) -> None:
        """Vary the brightness in blotches of a given size."""
        rows, columns = self._texels.shape[:2]
        blotches = round(self.height_m / height) + 1, round(self.width_m / width) + 1
        gains = (128 + 128 * strength * rng.standard_normal(blotches, np.float32)).astype(np.uint8)
        smooth = cv2.resize(cv2.merge([gains, gains, gains, np.full_like(gains, 128)]), (columns, rows))
        cv2.multiply(self._texels, smooth, self._texels, scale=1 / 128)

    def courses(self, width: float, height: float, joint: Colour) -> None:
        """Draw the staggered joints between bricks, slabs or tiles of a given size."""
        across, down = round(width * self._px_per_m), round(height * self._px_per_m)
        for row, top in enumerate(range(0, len(self._texels), down)):
            self._texels[top, :, :3] = joint
            self._texels[top : top + down, row % 2 * across // 2 :: across, :3] = joint

    def texture(self) -> Texture:
        """Return what has been painted."""
        return Texture(self._texels)

    def _to_px(self, points: ArrayLike) -> Ints:
        scaled = np.asarray(points) * (self._px_per_m, -self._px_per_m) + (0, len(self._texels))
        return np.asarray(np.rint(scaled), np.int32)


def plain(colour: Colour) -> Texture:
    """Return a texture of one colour."""
    return Canvas(1, 1, colour, px_per_m=1).texture()
