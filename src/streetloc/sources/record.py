"""The one record type that every source is read into."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Sphere:
    """Where a panorama's pixels lie in the full equirectangular image, as fractions of its size.

    Pitch and roll follow GPano's `PosePitchDegrees` and `PoseRollDegrees`.
    """

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0


@dataclass(frozen=True, slots=True)
class Picture:
    """What it takes to decode an image. It holds no position, so a query cannot leak its own.

    `width` and `height` are those of the upright image. `sphere` is None for a flat photo. `data` is the
    file's content, for an image held in memory. A panorama in several files has either `tiles`, as rows
    from the top, or `faces`, as front, right, back, left, up and down; `path` is then their common stem.
    A frame of the video at `path` has a `time_s`, counted from the first frame. `focal_px` is a flat photo's
    focal length, where its tags give one.
    """

    path: Path
    width: int
    height: int
    sphere: Sphere | None = None
    data: bytes | None = field(default=None, repr=False)
    tiles: tuple[tuple[Path, ...], ...] = ()
    faces: tuple[Path | None, ...] = ()
    time_s: float | None = None
    focal_px: float | None = field(default=None, compare=False)

    @property
    def files(self) -> list[Path]:
        """The files that hold the pixels, with tiles by column."""
        tiles = [path for column in zip(*self.tiles, strict=True) for path in column]
        return tiles or [face for face in self.faces if face] or [self.path]

    @property
    def label(self) -> str:
        """The path, with a frame's time as a media fragment: `drive.mp4#t=12.35`."""
        return str(self.path) if self.time_s is None else f"{self.path}#t={self.time_s:.2f}"


@dataclass(frozen=True, slots=True)
class Record:
    """An image and where it was taken.

    `id` is the source's own id, or else `fingerprint`, which comes from the content. `heading_deg` is the
    bearing of the centre column; for a cropped panorama, that of the full one. `captured_at` is ISO 8601.
    """

    id: str
    fingerprint: str
    picture: Picture
    lat: float
    lon: float
    heading_deg: float | None = None
    captured_at: str | None = None
    credit: str | None = None
    licence: str | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """An input that cannot be used. `reason` is a short fixed phrase to count by; `detail` is one line.

    `picture` is set when the image is sound and only its position is wanting.
    """

    path: Path
    reason: str
    detail: str
    picture: Picture | None = None

    def to_dict(self) -> dict[str, str]:
        """Return the object that `--format json` prints."""
        return {"path": str(self.path), "reason": self.reason, "detail": self.detail}
