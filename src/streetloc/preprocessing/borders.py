"""Finding a photo inside bars, margins or an app's chrome."""

import numpy as np

from streetloc.arrays import Ints, Pixels
from streetloc.preprocessing.crops import Edges

# JPEG leaves a flat colour this uneven.
_TOLERANCE = 6
_FLAT_SHARE = 0.95
_AREA_SHARES = 0.05, 0.88


def find_photo(pixels: Pixels) -> Edges | None:
    """Return the edges of the largest block that no line of flat colour crosses, unless that is nearly all."""
    grey = pixels.sum(2, dtype=np.int16) // 3
    rows, columns = slice(0, len(grey)), slice(0, grey.shape[1])
    for _ in range(2):  # Side bars may be all that keeps a row from being flat.
        rows = _longest_busy_run(grey[:, columns])
        columns = _longest_busy_run(grey[rows].T)
    height, width = grey.shape
    if not _AREA_SHARES[0] < grey[rows, columns].size / grey.size < _AREA_SHARES[1]:
        return None
    return columns.start / width, rows.start / height, columns.stop / width, rows.stop / height


def _longest_busy_run(lines: Ints) -> slice:
    flat = (np.abs(lines - np.median(lines, axis=1, keepdims=True)) <= _TOLERANCE).mean(1) > _FLAT_SHARE
    starts, stops = np.flatnonzero(np.diff(flat, prepend=True, append=True)).reshape(-1, 2).T
    if not len(starts):
        return slice(0, 1)
    longest = (stops - starts).argmax()
    return slice(int(starts[longest]), int(stops[longest]))
