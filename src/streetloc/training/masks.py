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
    return [(image, mask_for(image, folder / "labels")) for image in images]


def mask_for(image: Path, masks: Path) -> Path:
    """Return the PNG in `masks` that has the image's name."""
    mask = masks / f"{image.stem}.png"
    if not mask.is_file():
        raise InputError(f"{image}: its labels, {mask}, are missing")
    return mask


def read_mask(path: Path) -> Bytes:
    """Return a mask's class numbers, (height, width). In a black and white one, white is building."""
    try:
        with Image.open(path) as image:
            if image.mode not in ("1", "L", "P"):
                raise InputError(
                    f"{path}: a mask must hold one class number a pixel, not {image.mode} colours"
                )
            mask = np.asarray(image).astype(np.uint8)
    except OSError as error:
        raise InputError(f"{path}: not a readable image") from error
    return mask // 255 if np.isin(mask, (0, 255)).all() else mask
