"""Time a whole build, a warm locate and a cold one against plain PyTorch, in one run.

    python benchmarks/speed.py DATA WORK [--device D]

DATA holds references.csv and queries.csv. The index is built afresh in WORK/default.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median

from streets import read_records, write_table

import streetloc
from streetloc.features.backbones import find_backbone

# MegaLoc is DINOv2-base at 322x322 and a head, so its backbone alone is a floor for its time.
_BACKBONES = "facebook/dinov2-small", "facebook/dinov2-base"
_EAGER = """
import statistics, sys, time, torch
from transformers import AutoModel
model = AutoModel.from_pretrained(sys.argv[1]).eval()
pixels, seconds = torch.rand(1, 3, *map(int, sys.argv[3:] or (252, 336))), []
with torch.inference_mode():
    for _ in range(int(sys.argv[2])):
        started = time.perf_counter()
        model(pixels)
        seconds.append(time.perf_counter() - started)
print(statistics.median(seconds[3:] or [0]))
"""


def python(*arguments: object) -> str:
    """Run Python in a process of its own."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Time one call."""
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    model, large = (find_backbone(name).parent for name in _BACKBONES)
    for name in _BACKBONES:
        python("-c", f"import huggingface_hub as hub; hub.hf_hub_download({name!r}, 'config.json')")
    photos = [query.picture.path for query in read_records(args.data / "queries.csv")]
    index, command = args.work / "default", ("-m", "streetloc")
    device = ("--device", args.device)
    # One image is enough to export the models, which happens once on a machine.
    for source in (read_records(args.data / "references.csv")[0], None):
        shutil.rmtree(index, ignore_errors=True)
        table = write_table(args.work / "one.csv", [source]) if source else args.data / "references.csv"
        roads = [part for path in args.data.glob("*.osm.pbf") for part in ("--roads", path)]
        before = float(python("-c", _EAGER, model, 30)) if source is None else 0
        built = seconds(python, *command, "build", index, table, *roads, *device)
    eager = (before + float(python("-c", _EAGER, model, 30))) / 2
    a_view = built / streetloc.info(index).views
    print(f"eager fp32 forward pass  {1000 * eager:6.1f} ms")
    print(f"whole build, a view      {1000 * a_view:6.1f} ms  {eager / a_view:.2f}x  ({built:.0f} s)")

    locator = streetloc.Locator(index, device=args.device)
    megaloc = float(python("-c", _EAGER, large, 10, 322, 322))
    print(f"MegaLoc's backbone alone {1000 * megaloc:6.1f} ms")
    timed = photos[:: len(photos) // 60 + 1]
    locator.locate(timed[0])
    quick = [seconds(partial(locator.locate, quick=True), photo) for photo in timed]
    full = [seconds(locator.locate, photo) for photo in timed]
    sure = [s for s, p in zip(full, timed, strict=True) if locator.locate(p).candidates[0].keypoints is None]
    for name, warm in (("--quick", median(quick)), ("sure", median(sure)), ("mean", mean(full))):
        print(
            f"warm locate, {name:11} {1000 * warm:6.1f} ms  {eager / warm:.2f}x  {megaloc / warm:.2f}x MegaLoc's"
        )
    many = seconds(python, *command, "locate", index, *photos[:200], "--quick", *device) / len(photos[:200])
    print(f"200 photos with --quick  {1000 * many:6.1f} ms  {eager / many:.2f}x")
    pairs = [
        (
            seconds(python, *command, "locate", index, photos[0], *device),
            seconds(python, "-c", _EAGER, model, 0),
        )
        for _ in range(3)
    ]
    cold, loading = map(median, zip(*pairs, strict=True))
    print(
        f"cold locate              {cold:6.2f} s   {loading / cold:.2f}x  (loading the model takes {loading:.2f} s)"
    )


if __name__ == "__main__":
    main()
