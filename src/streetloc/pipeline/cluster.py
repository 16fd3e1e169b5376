"""Spreading a build over a Ray cluster. The machine that runs `build` fits, and alone writes to the index."""

import logging
import math
import os
import socket
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from streetloc.configs.settings import Recipe
from streetloc.errors import InputError, ModelError, StreetlocError
from streetloc.extras import needing
from streetloc.features.runtime import choose_device
from streetloc.features.weights import Weights
from streetloc.index_build.batch import Item
from streetloc.index_build.files import Arrays
from streetloc.pipeline.worker import Worker, split_by_views
from streetloc.preprocessing.views import count_views, load_views
from streetloc.sources.record import Problem, Record
from streetloc.workers import CORES_VARIABLE

with needing("ray", "--ray spreads the work over a cluster"):
    import ray
    from ray.exceptions import RayError, RayTaskError

_TASK_VIEWS = 256
_TASKS_AT_ONCE = 2
"""For each worker, so that it decodes one task's pictures while the network runs on another's."""
_CPU_WORKER_CORES = 8
_ATTEMPTS = 4
_CONNECT_S = 10


@dataclass(frozen=True, order=True)
class Share:
    """What one worker takes of a machine."""

    cores: int
    gpus: int


def share_out(machines: Sequence[Mapping[str, float]], device: str) -> list[Share]:
    """Return a share for each GPU, or, where none is to be used, for every few cores; the largest first."""
    on_gpus = not device.startswith("cpu") and any(machine.get("GPU", 0) >= 1 for machine in machines)
    if device.startswith("cuda") and not on_gpus:
        raise ModelError("device cuda: the Ray cluster has no GPU; use --device cpu")
    shares = []
    for machine in machines:
        cores = int(machine.get("CPU", 0))
        count = int(machine.get("GPU", 0)) if on_gpus else math.ceil(cores / _CPU_WORKER_CORES)
        shares += [Share(cores // count, int(on_gpus)) for _ in range(count)]
    if not shares:
        raise ModelError("the Ray cluster has no machine with a core to work on")
    return sorted(shares, reverse=True)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at HOST:PORT or `auto`, unless this process is in one already."""
    if ray.is_initialized():
        yield
        return
    try:
        if address != "auto":  # Ray would try a wrong address for many minutes.
            head = urlsplit(f"//{address}")
            if not head.port or head.path:
                raise ValueError("give the head's HOST:PORT, or auto")
            socket.create_connection((head.hostname, head.port), _CONNECT_S).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise InputError(
            f"cannot join the Ray cluster at {address}: {' '.join(str(error).split())}"
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


class _Remote:
    """A `Worker` in a Ray process. It loads in a method, from where an error comes back as itself."""

    def load(
        self, recipe: Recipe, weights: Weights, head: bytes, device: str, cache: Path | None, cores: int
    ) -> None:
        os.environ[CORES_VARIABLE] = str(max(cores, 1))
        with TemporaryDirectory() as scratch:
            if head:  # The index's folder need not be visible from here.
                weights = replace(weights, head=Path(scratch, "head.safetensors"))
                Path(scratch, "head.safetensors").write_bytes(head)
            self._worker = Worker(recipe, weights, choose_device(device), cache)

    def run(self, records: list[Record], fit: Arrays) -> list[Item | Problem]:
        return list(self._worker(records, fit))


@dataclass
class _Task:
    records: list[Record]
    worker: Any
    result: Any


class Cluster:
    """Gives results in order, so the shards are those of a local build. A worker that dies is replaced."""

    def __init__(self, recipe: Recipe, weights: Weights, device: str, cache: Path | None) -> None:
        head = weights.head.read_bytes() if weights.head else b""
        # Ray shows each worker its own GPU only, as the first.
        own = "cuda" if device.startswith("cuda") else device
        self._recipe, self._setup = recipe, (recipe, weights, head, own, cache and cache.resolve())
        self._ready: dict[Any, Share] = {}
        self._loading: dict[Any, tuple[Any, Share, int]] = {}
        self._tasks: deque[_Task] = deque()
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        for share in share_out([node["Resources"] for node in nodes if node["Alive"]], device):
            self._start(share)

    def __call__(self, records: Sequence[Record], fit: Arrays) -> Iterator[Item | Problem]:
        """Yield what a `Worker` would."""
        shared, slots = ray.put(fit), _TASKS_AT_ONCE * (len(self._ready) + len(self._loading))
        views = sum(count_views(record.picture) for record in records)
        for run in split_by_views(records, min(_TASK_VIEWS, views // (2 * slots))):
            self._tasks.append(self._submit(run, shared))
            while self._tasks and len(self._tasks) >= _TASKS_AT_ONCE * len(self._ready):
                yield from self._collect(shared)
        while self._tasks:
            yield from self._collect(shared)

    def close(self) -> None:
        """Stop the workers."""
        for worker in [*self._ready, *(worker for worker, _, _ in self._loading.values())]:
            ray.kill(worker)

    def _start(self, share: Share, attempt: int = 1) -> None:
        kind: Any = ray.remote(_Remote)
        worker = kind.options(
            num_cpus=share.cores,
            num_gpus=share.gpus,
            max_concurrency=_TASKS_AT_ONCE,
            scheduling_strategy="SPREAD",
        ).remote()
        self._loading[worker.load.remote(*self._setup, share.cores)] = worker, share, attempt

    def _submit(self, records: list[Record], fit: Any) -> _Task:
        """Give pictures to the least busy worker. One that waits for a lost machine gets none."""
        while self._loading and (
            loaded := ray.wait(list(self._loading), timeout=0 if self._ready else None)[0]
        ):
            worker, share, attempt = self._loading.pop(loaded[0])
            if _fetch(loaded[0], attempt)[0]:
                self._ready[worker] = share
            else:
                self._start(share, attempt + 1)
        busy = Counter(task.worker for task in self._tasks)
        worker = min(self._ready, key=busy.__getitem__)
        return _Task(records, worker, worker.run.remote(records, fit))

    def _collect(self, fit: Any) -> list[Item | Problem]:
        task, attempt = self._tasks.popleft(), 1
        while not (fetched := _fetch(task.result, attempt))[0]:
            if task.worker in self._ready:
                ray.kill(task.worker)
                self._start(self._ready.pop(task.worker))
            task, attempt = self._submit(task.records, fit), attempt + 1
        done = {result.record for result in fetched[1] if isinstance(result, Item)}
        for picture in (record.picture for record in task.records if record not in done):
            try:
                load_views(picture, self._recipe.views)
            except InputError:
                continue
            raise InputError(f"a Ray worker cannot read {picture.path}; every machine needs it at this path")
        return list(fetched[1])


def _fetch(result: Any, attempt: int) -> tuple[bool, Any]:
    """Return whether the worker lived to give its result, and the result."""
    try:
        return True, ray.get(result)
    except RayError as error:
        if isinstance(error, RayTaskError):
            kind = type(error.cause) if isinstance(error.cause, StreetlocError) else ModelError
            raise kind(f"on a Ray worker: {error.cause}") from error
        if attempt == _ATTEMPTS:
            last_line = str(error).strip().splitlines()[-1]
            raise ModelError(f"Ray workers died {attempt} times on the same work: {last_line}") from error
        return False, None
