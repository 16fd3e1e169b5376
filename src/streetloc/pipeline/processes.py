"""Spreading a build over one machine's GPUs, in processes that each decode, extract and encode.

One Python process can feed only so many threads. Each of these has a few, and sends back only codes.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from queue import LifoQueue
from typing import Any

from loky import BrokenProcessPool

from streetloc.configs.settings import Recipe
from streetloc.errors import ModelError
from streetloc.features.weights import Weights
from streetloc.index_build.batch import Item
from streetloc.index_build.files import Arrays
from streetloc.pipeline.worker import Worker, split_by_views
from streetloc.sources.record import Problem, Record
from streetloc.workers import all_cores, ordered_map, process_pool

_TASK_VIEWS = 512
_PROCESS_CORES = 4
_PROCESS_GPU_BYTES = 5 * 2**30
_MAX_PER_GPU = 4
_worker = cache(Worker)


def share_gpus(gpus: Mapping[str, int], cores: int) -> list[str]:
    """Return the device of each process, given each GPU's bytes. Those that share one take turns on it."""
    wanted = min(cores // (_PROCESS_CORES * max(len(gpus), 1)), _MAX_PER_GPU)
    counts = {name: max(min(wanted, size // _PROCESS_GPU_BYTES), 1) for name, size in gpus.items()}
    return [name for turn in range(_MAX_PER_GPU) for name, count in counts.items() if turn < count]


class Processes:
    """One process for each of `devices`, started when there is work for it. Results come in order."""

    def __init__(self, recipe: Recipe, weights: Weights, devices: Sequence[str], cache: Path | None) -> None:
        self._pools = [process_pool(1, max(all_cores() // len(devices), 1)) for _ in devices]
        self._idle: LifoQueue[Any] = LifoQueue()
        for pool, device in reversed(list(zip(self._pools, devices, strict=True))):
            self._idle.put((pool, (recipe, weights, device, cache)))

    def __call__(self, records: Sequence[Record], fit: Arrays) -> Iterator[Item | Problem]:
        """Yield what a `Worker` would."""
        for results in ordered_map(lambda run: self._run(run, fit), split_by_views(records, _TASK_VIEWS)):
            yield from results

    def __enter__(self) -> Processes:
        try:
            self._run([], {})  # One loads the model first, so that a fault shows before any work.
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    def _run(self, records: list[Record], fit: Arrays) -> list[Item | Problem]:
        pool, setup = self._idle.get()
        try:
            return list(pool.submit(_work, setup, records, fit).result())
        except BrokenProcessPool:
            raise ModelError(
                "a worker process died, perhaps for lack of memory; build again to resume"
            ) from None
        finally:
            self._idle.put((pool, setup))


def _work(setup: tuple[Any, ...], records: list[Record], fit: Arrays) -> list[Item | Problem]:
    worker = _worker(*setup)
    return list(worker(records, fit)) if records else []
