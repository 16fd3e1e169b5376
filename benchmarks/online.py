"""Count how many photos that are `located` when clean stay so once edited as they are online.

python benchmarks/online.py INDEX DATA [--by-street] [--photos N]
"""

import argparse
import io
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from streets import held_aside, read_records

import streetloc
from streetloc.geodesy import distance_m


def centre(image: Image.Image, width: float, height: float) -> Image.Image:
    """Return the middle of an image."""
    left, top = (image.width - width) / 2, (image.height - height) / 2
    return image.crop((round(left), round(top), round(left + width), round(top + height)))


def screenshot(image: Image.Image) -> Image.Image:
    """Show an image as a post on a phone's screen."""
    screen, shown = Image.new("RGB", (720, 1560), "white"), ImageOps.contain(image, (720, 900))
    pen, font = ImageDraw.Draw(screen), ImageFont.load_default(30)
    pen.rectangle((0, 0, 720, 70), "black")
    pen.text((24, 18), "9:41", "white", font)
    pen.ellipse((20, 220, 100, 300), "steelblue")
    pen.text((120, 240), "Does anyone know where this is?", "black", font)
    screen.paste(shown, ((720 - shown.width) // 2, 330))
    for row in range(360 + shown.height, 1440, 56):
        pen.text((24, row), "Looks like the road by the old station to me", "black", font)
    pen.rectangle((0, 1460, 720, 1560), "lightgrey")
    return screen


def tilted(image: Image.Image, degrees: float = 15) -> Image.Image:
    """Turn an image, and crop it until no corner is empty."""
    turn, long = math.radians(degrees), max(image.size) / min(image.size)
    share = 1 / (math.cos(turn) + long * math.sin(turn))
    return centre(image.rotate(degrees, Image.Resampling.BICUBIC), share * image.width, share * image.height)


EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "mirrored": ImageOps.mirror,
    "a screenshot": screenshot,
    "tilted by 15 degrees": tilted,
    "cropped to 9:16": lambda image: centre(image, min(image.height * 9 / 16, image.width), image.height),
    "zoomed 2x": lambda image: centre(image, image.width / 2, image.height / 2),
}


def saved(image: Image.Image) -> bytes:
    """Return an image as a JPEG file."""
    image.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--by-street", action="store_true")
    parser.add_argument("--photos", type=int, default=150)
    args = parser.parse_args()

    queries = held_aside(args.data) if args.by_street else read_records(args.data / "queries.csv")
    queries = [queries[n] for n in np.random.default_rng(0).permutation(len(queries))[: args.photos]]
    locator = streetloc.Locator(args.index)
    answers = zip(queries, locator.locate_all([query.picture for query in queries]), strict=True)
    clean = [query for query, found in answers if found.status == "located"]
    print(f"{len(clean)} of {len(queries)} photos are located when clean")
    for name, edit in EDITS.items():
        answers = zip(
            clean, locator.locate_all(saved(edit(Image.open(q.picture.path))) for q in clean), strict=True
        )
        errors = [distance_m(q.lat, q.lon, a.lat, a.lon) for q, a in answers if a.status == "located"]
        print(
            f"{name}: {len(errors) / len(clean):.0%} stay so, {sum(e > 100 for e in errors)} over 100 m off",
            flush=True,
        )


if __name__ == "__main__":
    main()
