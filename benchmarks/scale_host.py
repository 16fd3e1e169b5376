"""Split the processor time of a GPU build's view between the host and the device, with no GPU.

python benchmarks/scale_host.py INDEX SOURCE [--pictures N]

INDEX is a frozen index of another city; a copy of it grows by the pictures. The device's code runs on
PyTorch's CPU tensors, and a stand-in for the network returns one real view's tokens for every view.
"""

import argparse
import ctypes
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import torch
from torch.overrides import TorchFunctionMode

import streetloc
from streetloc.features.runtime import Model, TorchNetwork
from streetloc.index_build.batch import MEASURED
from streetloc.pipeline import build, worker
from streetloc.preprocessing import views
from streetloc.sources.scan import scan
from streetloc.workers import single_threaded

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class Clock(TorchFunctionMode):
    """Adds up processor time by stage; a stage does not count the stages inside it."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds, self.device_calls = Counter(), 0

    def timed(self, stage: str, work: Callable) -> Callable:
        """Return `work`, with its time going to `stage`."""

        def run(*arguments: object, **keywords: object) -> object:
            started = time.process_time() - self.seconds.total()
            try:
                return work(*arguments, **keywords)
            finally:
                self.seconds[stage] += time.process_time() - self.seconds.total() - started

        return run

    def __torch_function__(
        self, work: Callable, _: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        self.device_calls += 1
        return self.timed("device, without the network", work)(*args, **kwargs or {})


class OneView(torch.nn.Module):
    """Runs the network once for each size of view, and repeats that output."""

    def __init__(self, network: Callable) -> None:
        super().__init__()
        self.network, self.outputs = network, {}

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """Describe a batch."""
        if pixels.shape[1:] not in self.outputs:
            self.outputs[pixels.shape[1:]] = self.network(pixels[:1])
        return self.outputs[pixels.shape[1:]].expand(len(pixels), -1, -1, -1)


def main() -> None:
    """Print the milliseconds of each stage for a view."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--pictures", type=int, default=1024)
    options = parser.parse_args()
    records, clock, networks = list(islice(scan(options.source), options.pictures)), Clock(), {}

    def load(model: Model, *_: object, resident: bool, **__: object) -> TorchNetwork:
        if not networks:
            networks[0] = TorchNetwork(OneView(model.make().eval().forward), "cpu", resident=resident)
        return networks[0]

    # A GPU keeps the memory of freed tensors. Make glibc do so too, or the host would be charged for it.
    for option, value in (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1):
        ctypes.CDLL(None).mallopt(option, value)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with ExitStack() as swaps, single_threaded():
        for swap in (
            patch("streetloc.features.extraction.load_network", load),
            patch.object(build, "scan", lambda *_: iter(records)),
            patch.object(worker, "ordered_map", map),
            patch.object(views, "load_pixels", clock.timed("decoding", views.load_pixels)),
            patch.object(worker, "load_views", clock.timed("scaling or cutting views", worker.load_views)),
            patch.dict(MEASURED, {name: clock.timed(name, measure) for name, measure in MEASURED.items()}),
        ):
            swaps.enter_context(swap)
        grow = clock.timed("the rest of the host", streetloc.build)
        for _ in ("loading", "timing"):
            with TemporaryDirectory() as scratch, clock:
                index = shutil.copytree(options.index, Path(scratch, "index"))
                clock.seconds, clock.device_calls = Counter(), 0
                built = grow(index, [], spacing_m=0, device="cpu")
    count = built.total_views - streetloc.info(options.index).views
    print(f"{count:,} views, {clock.device_calls / count:.1f} calls into PyTorch for each")
    for stage, seconds in clock.seconds.items():
        print(f"{stage}: {1000 * seconds / count:.2f} ms")


if __name__ == "__main__":
    main()
