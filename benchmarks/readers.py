"""Time `inspect`, each reader and the decoder on files that this script writes.

    python benchmarks/readers.py [--sizes 100 10000 100000]

Each reader runs in a fresh process. Times are processor time with the files in the page cache.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

CASES = ("inspect", "folder", "at-names", "csv", "csv-dms", "csv-crs", "geojson", "parquet", "gpx")
LINKS_PER_FILE = 1000
START_S = 1_700_000_000


def write_images(folder: Path, names: Iterable[str]) -> None:
    """Fill a folder with links to small JPEGs that carry GPS tags."""
    from PIL import Image

    folder.mkdir()
    tags = Image.Exif()
    tags[0x8825] = {1: "N", 2: (51.0, 30.0, 0.0), 3: "W", 4: (0.0, 7.0, 30.0), 17: 90.0}
    tags[0x8769] = {0x9003: "2024:01:31 10:00:00"}
    for number, name in enumerate(names):
        if number % LINKS_PER_FILE == 0:
            Image.effect_noise((341, 256), 20).convert("RGB").save(original := folder / name, exif=tags)
        else:
            os.link(original, folder / name)


def write_inputs(root: Path, count: int) -> None:
    """Write the same survey of `count` images in every form."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    steps = [(number % 1000, number // 1000) for number in range(count)]
    times = [datetime.fromtimestamp(START_S + number, UTC).isoformat() for number in range(count)]
    write_images(root / "folder", (f"{number:07}.jpg" for number in range(count)))
    write_images(root / "at-names", (f"@{699000 + x}.00@{5710000 + y}.00@30@U@.jpg" for x, y in steps))
    positions = {
        "csv": lambda x, y: {"lat": 51.5 + y / 1e5, "lon": -0.1 + x / 1e5},
        "csv-dms": lambda x, y: {"lat": f"51 deg 30' {y / 100}\" N", "lon": f"0 deg 7' {x / 100}\" W"},
        "csv-crs": lambda x, y: {"x": 699000 + x, "y": 5710000 + y},
    }
    shared = [{"path": f"folder/{n:07}.jpg", "heading": 90.0, "captured_at": times[n]} for n in range(count)]
    tables = {
        case: [row | position(*step) for row, step in zip(shared, steps, strict=True)]
        for case, position in positions.items()
    }
    for case, rows in tables.items():
        with (root / f"{case}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    rows = tables["csv"]
    pq.write_table(pa.Table.from_pylist(rows), root / "parquet.parquet")
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": known,
        }
        for row, known in zip(rows, shared, strict=True)
    ]
    (root / "geojson.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    points = "".join(
        map('<trkpt lat="{lat}" lon="{lon}"><time>{captured_at}</time></trkpt>'.format_map, rows)
    )
    (root / "gpx.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")


def run_case(case: str, root: Path, count: int) -> None:
    """Read one input to its end. Only `inspect` opens the images."""
    from streetloc.cli.inspect import Format, inspect
    from streetloc.sources.at_names import read_at_name
    from streetloc.sources.folders import Walk
    from streetloc.sources.gpx import Track
    from streetloc.sources.options import SourceOptions
    from streetloc.sources.tables.table import Table

    options = SourceOptions(crs="EPSG:32630" if case == "csv-crs" else None)
    if case == "inspect":
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
            inspect([root / "folder"], Format.JSON)
    elif case == "folder":
        deque(Walk(options).entries(root / case), 0)
    elif case == "at-names":
        deque((read_at_name(entry.path.name, None) for entry in Walk(options).entries(root / case)), 0)
    elif case == "gpx":
        track = Track(root / "gpx.gpx", None, 60)
        times = (
            datetime.fromtimestamp(START_S + number + 0.5, UTC).isoformat() for number in range(count - 1)
        )
        deque(map(track.position_at, times), 0)
    else:
        deque(Table(next(root.glob(f"{case}.*")), options).entries(), 0)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{case:10}{count:>10,}{usage.ru_utime + usage.ru_stime:8.2f} s{peak_mb:6.0f} MB")


def best_ms(job: Callable[[], object], repeats: int = 9) -> float:
    """Return the least processor time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times) * 1000


def time_decoding(root: Path) -> None:
    """Compare `load_pixels` with a plain Pillow decode of the whole image."""
    import numpy as np
    from PIL import Image

    from streetloc.preprocessing.stitching import load_pixels
    from streetloc.sources.decode import open_picture

    for width, height, min_pixels in [(341, 256, 85_000), (4032, 3024, 85_000), (3328, 1664, 2_000_000)]:
        path = root / "decode.jpg"
        texture = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
        Image.fromarray(texture).resize((width, height)).save(path, quality=85)
        ours = best_ms(partial(load_pixels, open_picture(path), min_pixels))
        plain = best_ms(lambda path=path: np.array(Image.open(path)))
        print(
            f"decode {width}x{height} for {min_pixels:,} pixels: {ours:.1f} ms; Pillow, whole: {plain:.1f} ms"
        )


def main() -> None:
    """Run every case at every size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        case, root, count = arguments.child
        (write_inputs if case == "write" else partial(run_case, case))(Path(root), int(count))
        return
    for count in arguments.sizes:
        with tempfile.TemporaryDirectory() as root:
            # A child inherits its parent's peak memory, so the parent does not even write the inputs.
            for case in ("write", *CASES):
                command = [sys.executable, __file__, "--child", case, root, str(count)]
                subprocess.run(command, check=True)
    with tempfile.TemporaryDirectory() as root:
        time_decoding(Path(root))


if __name__ == "__main__":
    main()
