"""Drawing with Matplotlib, without its global state or a screen."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.figure import Figure


@contextmanager
def drawing(width_in: float, height_in: float) -> Iterator[Figure]:
    """Yield a figure whose text is shown as written: a file name with dollar signs is no formula."""
    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield Figure((width_in, height_in), dpi=100)


def encode(figure: Figure, kind: str) -> bytes:
    """Return a figure as a png, jpeg or svg file."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=figure.dpi)
    return content.getvalue()
