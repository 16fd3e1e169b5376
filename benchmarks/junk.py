"""Drawn pictures that show no place, for confidence.py."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from streetloc.sources.decode import open_picture
from streetloc.sources.record import Record

KINDS = ("blank", "sky", "noise", "gravel", "text", "chart", "railings")
_WORDS = ["city", "report", "amount", "number", "and", "of", "the", "with", "map", "from", "street", "page"]


def draw_junk(kind: str, seed: int, width: int = 640, height: int = 480) -> Image.Image:
    """Return one picture of a kind."""
    random, size = np.random.default_rng(seed), (width, height)
    if kind == "blank":
        return Image.new("RGB", size, (int(random.choice([0, 8, 128, 255])),) * 3)
    if kind == "sky":
        clouds = cv2.resize(random.random((4, 6)), size, interpolation=cv2.INTER_CUBIC) * random.uniform(
            0, 0.6
        )
        haze = np.clip(clouds + np.linspace(0, 0.5, height)[:, None], 0, 1)
        return Image.fromarray(((70, 130, 220) + haze[..., None] * (185, 125, 35)).astype(np.uint8))
    if kind in ("noise", "gravel"):
        grain = 1 if kind == "noise" else 6
        return Image.fromarray(
            random.integers(40, 220, (height // grain, width // grain, 3), np.uint8)
        ).resize(size)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    if kind == "text":
        for y in range(8, height - 20, 28):
            pen.text(
                (16, y), " ".join(random.choice(_WORDS, width // 50)), "black", ImageFont.load_default(20)
            )
    elif kind == "chart":
        for x in range(40, width - 40, 60):
            pen.rectangle((x, int(random.integers(40, height - 60)), x + 40, height - 40), "steelblue")
    else:
        for x in range(int(random.integers(20)), width, 24):
            pen.rectangle((x, 0, x + 10, height), "grey")
    return image


def junk_records(folder: Path, seeds: range, *, panoramas: bool = False) -> list[Record]:
    """Write a picture of each kind for each seed, every one tagged a kilometre from the last, at sea."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for seed in seeds:
        for number, kind in enumerate(KINDS):
            path = folder / f"{kind}-{seed}.jpg"
            draw_junk(kind, seed, 960 if panoramas else 640).save(path)
            picture = open_picture(path, panorama=panoramas)
            records.append(Record(path.stem, path.stem, picture, 10 + seed / 100, -30 + number / 100))
    return records
