"""Running one function over many items on every core, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

A = TypeVar("A")
B = TypeVar("B")
MAX_WORKERS = 32
CORES_VARIABLE = "STREETLOC_CORES"


def cores() -> int:
    """Count the cores that this process may use, up to the most that threads of Python can feed."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get(CORES_VARIABLE, "")
    return max(min(count or 1, int(limit) if limit.isdecimal() else MAX_WORKERS, MAX_WORKERS), 1)


def single_threaded() -> AbstractContextManager[Any]:
    """Keep BLAS and OpenMP to one thread, since their idle threads spin on the cores that others need."""
    return _thread_pools().limit(limits=1)  # type: ignore[no-any-return]


def ordered_map(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Yield `work(item)` for each item. The libraries that do the work release the interpreter lock."""
    pending: deque[Future[B]] = deque()
    with single_threaded(), ThreadPoolExecutor(cores(), initializer=single_threaded) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * cores():
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def batched(items: Iterable[A], size: int, weight: Callable[[A], int] = lambda _: 1) -> Iterator[list[A]]:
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
