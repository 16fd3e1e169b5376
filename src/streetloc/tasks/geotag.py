"""Comparing photos' own positions with where they were taken, and correcting them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Unpack

from streetloc.drafts import replace_file
from streetloc.errors import InputError
from streetloc.geodesy import distance_m
from streetloc.pipeline.locator import Locator, each_photo
from streetloc.pipeline.search import Options
from streetloc.query.results import Location
from streetloc.sources.claims import Facts, SourceImage
from streetloc.sources.decode import read_image
from streetloc.sources.files import is_image_name, open_file
from streetloc.sources.limits import MAX_SIDECAR_BYTES
from streetloc.sources.part_names import find_parts
from streetloc.sources.video import is_video
from streetloc.sources.xmp import find_sidecar, read_sidecar
from streetloc.tasks.sidecars import gps_properties, with_properties
from streetloc.tasks.tagged_copies import tagged_copy


@dataclass(frozen=True, slots=True)
class Geotag(Location):
    """A photo's location beside its own tag, which a sidecar outranks, and the distance between them.

    `sidecar` and `copy` are the files that were saved. If saving failed, `error` says why.
    """

    tag_lat: float | None = None
    tag_lon: float | None = None
    distance_m: float | None = None
    sidecar: str | None = None
    copy: str | None = None


def geotag(
    locator: Locator,
    photos: Path | str | Iterable[Path | str],
    *,
    write: bool = False,
    out: Path | str | None = None,
    beyond_m: float = 0,
    together: bool = False,
    **options: Unpack[Options],
) -> list[Geotag]:
    """Locate photos, and compare each answer with the photo's own tag. The photos are never changed.

    `write` saves `located` answers as XMP sidecars, and `out` is a folder for tagged copies. A tag that is under
    `beyond_m` from the answer is left alone. The other keywords are those of `Locator.locate`, but for `crop`.
    """
    return list(each_geotag(locator, photos, Saving(write, out, beyond_m), together=together, **options))


@dataclass(frozen=True)
class Saving:
    """What to save, and for which photos."""

    write: bool
    out: Path | str | None
    beyond_m: float
    stems: Callable[[Path], Counter[str]] = field(default_factory=lambda: cache(_image_stems))


def each_geotag(
    locator: Locator,
    photos: Path | str | Iterable[Path | str],
    saving: Saving,
    *,
    together: bool,
    **options: Unpack[Options],
) -> Iterator[Geotag]:
    """Yield each photo's comparison once its files are saved."""
    listed = list(each_photo(photos))
    names = [name for name in listed if isinstance(name, str) and not is_video(name.partition("#t=")[0])]
    if len(names) < len(listed) or options.get("crop"):
        raise InputError("geotag takes whole image files; locate a video with `streetloc locate --together`")
    if not saving.beyond_m >= 0:
        raise InputError(f"the distance must be 0 metres or more, not {saving.beyond_m}")
    if saving.out is not None:
        Path(saving.out).mkdir(parents=True, exist_ok=True)
    paths = [Path(os.path.abspath(name)) for name in names]  # noqa: PTH100 - a sidecar lies beside a link.
    root = Path(os.path.commonpath([path.parent for path in paths] or [Path()]))
    locations = (locator.locate_together if together else locator.locate_all)(names, **options)
    for path, location in zip(paths, locations, strict=True):
        found = Geotag(**location.location_fields())
        try:
            if not found.error:
                found = _compare(path, found)
            far = found.distance_m is None or found.distance_m >= saving.beyond_m
            if found.status == "located" and far and saving.write:
                found = replace(found, sidecar=str(_save_sidecar(_sidecar_of(path, saving), path, found)))
            if found.status == "located" and far and saving.out is not None:
                found = replace(
                    found, copy=str(_save_copy(path, Path(saving.out, path.relative_to(root)), found))
                )
        except (InputError, OSError) as error:
            found = replace(found, error=str(error))
        yield found


def _compare(path: Path, found: Geotag) -> Geotag:
    stated = read_sidecar(path).over(Facts(panorama=None if (parts := find_parts(path)) else False))
    if not (tag := read_image(SourceImage(path, stated, parts=parts))[1].position):
        return found
    apart_m = None if found.lat is None or found.lon is None else distance_m(*tag, found.lat, found.lon)
    return replace(
        found,
        tag_lat=round(tag[0], 7),
        tag_lon=round(tag[1], 7),
        distance_m=None if apart_m is None else round(float(apart_m), 1),
    )


def _position(found: Location) -> tuple[float, float, float | None]:
    assert found.lat is not None
    assert found.lon is not None
    return found.lat, found.lon, found.heading


def _image_stems(folder: Path) -> Counter[str]:
    return Counter(path.stem for path in folder.iterdir() if is_image_name(path.name))


def _sidecar_of(photo: Path, saving: Saving) -> Path:
    """Choose the sidecar that there is, unless `a.xmp` speaks for both `a.jpg` and `a.png`."""
    old = find_sidecar(photo)
    own = old and (old.stem == photo.name or saving.stems(photo.parent)[photo.stem] < 2)
    return old if old and own else Path(f"{photo}.xmp")


def _save_sidecar(sidecar: Path, photo: Path, found: Location) -> Path:
    packet = b""
    if old := find_sidecar(photo):
        with open_file(old, max_bytes=MAX_SIDECAR_BYTES) as (file, _):
            packet = file.read()
    if sidecar.exists() and not os.access(sidecar, os.W_OK):
        raise InputError(f"{sidecar} is read-only")
    try:
        packet = with_properties(packet, gps_properties(*_position(found)))
    except InputError as error:
        raise InputError(f"{old}: {error}") from None
    replace_file(sidecar.resolve(), packet)
    return sidecar


def _save_copy(photo: Path, copy: Path, found: Location) -> Path:
    if find_parts(photo):
        raise InputError(f"{photo}: a panorama in several files has no one file to tag; use --write")
    content = photo.read_bytes()
    try:
        tagged = tagged_copy(content, *_position(found))
    except InputError as error:
        raise InputError(f"{photo}: {error}") from None
    if copy.exists() and (copy.samefile(photo) or copy.read_bytes() != (tagged or content)):
        raise InputError(f"{copy} exists, and was left as it is; name another folder or remove it")
    copy.parent.mkdir(parents=True, exist_ok=True)
    replace_file(copy, tagged or content)
    if tagged is None:
        _save_sidecar(Path(f"{copy}.xmp"), copy, found)
    return copy
