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

import numpy as np
from streets import read_records, write_table
from timing import cold_times, take_turns

import streetloc

SMALL = "facebook/dinov2-small"
# MegaLoc is this at 322x322 and a head, so the backbone alone is a floor for its time.
BASE = "facebook/dinov2-base"
TIMED_PHOTOS, BATCH = 40, 200


def python(*arguments: object) -> None:
    """Run Python in a process of its own."""
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def forward_pass(name: str, height: int, width: int) -> Callable[[object], object]:
    """Return a call of transformers' model in eager fp32."""
    import torch
    from transformers import AutoModel

    model, pixels = AutoModel.from_pretrained(name).eval(), torch.rand(1, 3, height, width)
    return torch.inference_mode()(lambda _: model(pixels))


def between_passes(eager: Callable[[object], object], *command: object) -> tuple[float, float]:
    """Return the seconds of a long command, and of a forward pass just before and after it."""
    before, started = take_turns({0: eager}, range(12))[0], time.perf_counter()
    python(*command)
    seconds = time.perf_counter() - started
    return seconds, float(np.median([before, take_turns({0: eager}, range(12))[0]]))


def show(name: str, seconds: float, *baselines: float) -> None:
    """Print a time, and how many times as fast it is as each baseline."""
    ratios = (f"{baseline / seconds:.2f}x against {1000 * baseline:.0f} ms" for baseline in baselines)
    print(f"{name:26} {1000 * seconds:5.0f} ms", *ratios, sep="   ", flush=True)


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    eager, index = forward_pass(SMALL, 252, 336), args.work / "default"
    photos = [query.picture.path for query in read_records(args.data / "queries.csv")]
    build, locate = (
        ("-m", "streetloc", name, "--device", args.device, index) for name in ("build", "locate")
    )
    roads = [part for path in args.data.glob("*.osm.pbf") for part in ("--roads", path)]
    # One image is enough to export the models, which happens once on a machine.
    shutil.rmtree(index, ignore_errors=True)
    python(*build, write_table(args.work / "one.csv", read_records(args.data / "references.csv")[:1]))
    shutil.rmtree(index)
    seconds, baseline = between_passes(eager, *build, args.data / "references.csv", *roads)
    show("whole build, a view", seconds / streetloc.info(index).views, baseline)

    locator, timed = streetloc.Locator(index, device=args.device), photos[:: len(photos) // TIMED_PHOTOS + 1]
    contenders = {"eager": eager, "MegaLoc": forward_pass(BASE, 322, 322), "full": locator.locate}
    times = take_turns(contenders | {"quick": partial(locator.locate, quick=True)}, timed[:1] + timed)
    sure = [found.candidates[0].keypoints is None for found in map(locator.locate, timed)]
    baselines = times["eager"].mean(), times["MegaLoc"].mean()
    show("warm locate, --quick", times["quick"].mean(), *baselines)
    show("warm locate, sure", times["full"][sure].mean(), *baselines)
    show("warm locate", times["full"].mean(), *baselines)

    seconds, baseline = between_passes(eager, *locate, *photos[:BATCH], "--quick")
    show("a batch with --quick", seconds / len(photos[:BATCH]), baseline)
    times = cold_times({"ours": locate}, SMALL, timed[:4])
    show("cold locate", times["ours"], times["plain"])


if __name__ == "__main__":
    main()
