"""Folders of images with a class number for each pixel."""

from pathlib import Path

import numpy as np
from PIL import Image

from streetloc.arrays import Bytes
from streetloc.errors import InputError


def labelled_images(folder: Path) -> list[tuple[Path, Path]]:
    """Pair each file in `folder/images` with the PNG of the same name in `folder/labels`."""
    images = sorted(path for path in (folder / "images").glob("[!.]*") if path.is_file())
    if not images:
        raise InputError(f"{folder / 'images'}: no images")
    pairs = [(image, folder / "labels" / f"{image.stem}.png") for image in images]
    for image, mask in pairs:
        if not mask.is_file():
            raise InputError(f"{image}: its labels, {mask}, are missing")
    return pairs


def read_mask(path: Path) -> Bytes:
    """Return a mask's class numbers, (height, width)."""
    try:
        with Image.open(path) as image:
            if image.mode not in ("L", "P"):
                raise InputError(
                    f"{path}: a mask must hold one class number a pixel, not {image.mode} colours"
                )
            return np.asarray(image, np.uint8)
    except OSError as error:
        raise InputError(f"{path}: not a readable image") from error
