"""What a folder, a table row or a file's tags claim about an image, before the claims are merged."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streetloc.errors import InputError


class UnusableError(InputError):
    """One image or row cannot be used. Its fields are those of a `Problem`."""

    def __init__(self, reason: str, detail: str, path: Path | None = None) -> None:
        super().__init__(reason, detail, path)
        self.reason, self.detail, self.path = reason, detail, path

    def __str__(self) -> str:
        return self.detail if self.path is None else f"{self.path}: {self.detail}"


class Facts(NamedTuple):
    """One source's claims. None is no claim."""

    id: str | None = None
    position: tuple[float, float] | None = None
    heading_deg: float | None = None
    magnetic_heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    captured_at: str | None = None
    credit: str | None = None
    licence: str | None = None
    panorama: bool | None = None

    def over(self, weaker: Facts) -> Facts:
        """Fill what is unknown here from `weaker`."""
        if self.magnetic_heading_deg is not None:
            weaker = weaker._replace(heading_deg=None)
        return Facts._make(
            theirs if mine is None else mine for mine, theirs in zip(self, weaker, strict=True)
        )


def tagged_heading(degrees: float | None, reference: str) -> Facts:
    """Return the claim of `GPSImgDirection` and its `Ref`. A phone without a heading writes one out of range."""
    if degrees is None or not 0 <= degrees <= 360:
        return Facts()
    return Facts(magnetic_heading_deg=degrees) if reference[:1] in ("M", "m") else Facts(heading_deg=degrees)


@dataclass(frozen=True, slots=True)
class Parts:
    """The files that may make up one panorama: tiles by (column, row), or cube faces by (face, 0)."""

    stem: Path
    files: Mapping[tuple[int, int], Path]
    is_cube: bool


class SourceImage(NamedTuple):
    """An image to read, with the claims that outrank its tags. `origin` names its table row."""

    path: Path
    facts: Facts = Facts()
    origin: str = ""
    parts: Parts | None = None
