"""Running one function over many items on every core, in order and in bounded memory."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from threading import Barrier, Lock, Thread
from typing import Any

from threadpoolctl import ThreadpoolController

MAX_WORKERS = 32
CORES_VARIABLE = "STREETLOC_CORES"
_TASK_ITEMS = 256
_MIN_PROCESSES, _MAX_PROCESSES = 4, 8


def all_cores() -> int:
    """Count the cores that this process and its children may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get(CORES_VARIABLE, "")
    return max(min(count, int(limit) if limit.isdecimal() else count), 1)


def cores() -> int:
    """Count the cores that this process may use, up to the most that threads of Python can feed."""
    return min(all_cores(), MAX_WORKERS)


class _SharedLimit:
    """Keeps the thread pools of the whole process at one thread, from the first holder until the last leaves.

    threadpoolctl's limits must nest, and only the thread that set one can lift it, so a thread is kept for that.
    """

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._turn = Barrier(2)
                self._keeper = Thread(target=self._keep, args=(_thread_pools(), self._turn), daemon=True)
                self._keeper.start()
                self._turn.wait()
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._turn.wait()
                self._keeper.join()

    @staticmethod
    def _keep(pools: Any, turn: Barrier) -> None:
        with pools.limit(limits=1):
            turn.wait()
            turn.wait()


_SHARED_LIMIT = _SharedLimit()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep BLAS and OpenMP to one thread, since their idle threads spin on the cores that others need.

    Uses may overlap in any order. Do not yield from inside one: a generator may never be resumed.
    """
    with _SHARED_LIMIT, _thread_pools().limit(limits=1):  # The second limits the pools that each thread has.
        yield


def ordered_map[A, B](work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Yield `work(item)` for each item. The libraries that do the work release the interpreter lock."""
    pending: deque[Future[B]] = deque()
    limited = single_threaded()(work)
    with ThreadPoolExecutor(cores()) as pool:
        try:
            for item in items:
                pending.append(pool.submit(limited, item))
                if len(pending) > 2 * cores():
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def spread[A, B](work: Callable[[A], B], items: Iterable[A], after: int) -> Iterator[B]:
    """Yield `work(item)` for work that holds the interpreter lock. Items past `after` go to other processes."""
    items, count = iter(items), min(all_cores(), _MAX_PROCESSES)
    yield from map(work, islice(items, after if count >= _MIN_PROCESSES else None))
    tasks = batched(items, _TASK_ITEMS)
    if first := next(tasks, None):
        with process_pool(count, 1) as pool:
            pending = deque([pool.submit(_map_all, work, first)])
            for task in tasks:
                pending.append(pool.submit(_map_all, work, task))
                if len(pending) > 2 * count:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()


def process_pool(processes: int, cores_each: int) -> Any:
    """Return an executor. Unlike multiprocessing, loky does not run the caller's script again in each process."""
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(processes, initializer=_follow_parent, env={CORES_VARIABLE: str(cores_each)})


def _map_all[A, B](work: Callable[[A], B], items: list[A]) -> list[B]:
    return list(map(work, items))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, or a killed build would leave its GPUs occupied."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, args=(os.getppid(),), daemon=True).start()


def batched[A](items: Iterable[A], size: int, weight: Callable[[A], int] = lambda _: 1) -> Iterator[list[A]]:
    """Yield runs of items, each ending once it weighs `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += weight(item)
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
