"""Measure what a city loses when it is encoded with a fit that was frozen on another.

python benchmarks/scale_growth.py OTHER_CITY REFERENCES QUERIES
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import streetloc
from streetloc.index_build.index import read_index


def main() -> None:
    """Print the recall with the city's own fit and with the other's."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("other_city", "references", "queries"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        own, foreign, cache = (Path(scratch, name) for name in ("own", "foreign", "features"))
        images = streetloc.build(foreign, options.other_city).total_images
        if not streetloc.info(foreign).frozen:
            parser.error("the other city is too small to freeze a fit")
        first = read_index(foreign)
        streetloc.remove(foreign, [first.record(number).id for number in range(images)])
        for index in (own, foreign):
            streetloc.build(index, options.references, feature_cache=cache)
        for name, result in zip(
            ("own", "foreign"), streetloc.compare([own, foreign], options.queries), strict=True
        ):
            print(f"{name} fit:", ", ".join(f"R@{n} {result.recall[n]:.1f}" for n in (1, 5, 25)))


if __name__ == "__main__":
    main()
