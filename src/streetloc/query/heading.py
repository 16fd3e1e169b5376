"""Sharpening a heading by turning the photo until its walls run as the panoramas' do."""

import numpy as np

from streetloc.arrays import Floats
from streetloc.features.walls import DIRECTIONS_DEG, STEP_DEG

_BLUR_DEG = 2.4
# The odds that the two pictures' chief walls are not the same ones.
_UNRELATED = 0.05
_GUESS_DEVIATION_DEG = 16
_TURNS_DEG = np.arange(-45, 45, 0.5)
_MISSES = np.minimum(np.abs(_TURNS_DEG[:, None] - _TURNS_DEG), 10)


def align(guess_deg: float, photo: Floats, references: Floats) -> float:
    """Return the heading with the least expected error. Without walls, that is the guess.

    The profiles are the photo's, and that of the references, whose directions count from north.
    """
    seen, known = (np.fft.rfft(np.exp(profile - profile.max())) for profile in (photo, references))
    blur = np.exp(-2 * (np.pi * _BLUR_DEG * np.fft.rfftfreq(len(photo), STEP_DEG)) ** 2)
    fits = np.fft.irfft(known * seen.conj() * blur, len(photo))
    odds = np.interp(guess_deg + _TURNS_DEG, DIRECTIONS_DEG, fits / fits.mean() + _UNRELATED, period=90)
    belief = odds / (1 + (_TURNS_DEG / _GUESS_DEVIATION_DEG) ** 2 / 3) ** 2
    return float(guess_deg + _TURNS_DEG[(_MISSES @ belief).argmin()])
