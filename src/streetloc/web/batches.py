"""The bounded queue between requests and the model."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import HTTPException

from streetloc.index_build.index import Index
from streetloc.pipeline.locate import Result
from streetloc.pipeline.search import Request, search_all
from streetloc.sources.record import Picture
from streetloc.web import limits
from streetloc.web.live import LiveIndex


@dataclass(frozen=True)
class _Job:
    picture: Picture
    request: Request
    answer: Future[tuple[Index, Result]] = field(default_factory=Future)


class Batcher:
    """Runs together whatever arrived while the model was busy. A lone photo waits for nothing."""

    def __init__(self, live: LiveIndex) -> None:
        self.admitted = 0
        self._live = live
        self._jobs: deque[_Job] = deque()
        # One thread, because a batch fills the cores by itself and sets process-wide thread limits.
        self._worker = ThreadPoolExecutor(1, "locate")

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue, or refuse. Call it on the event loop, before an upload is read."""
        if self.admitted >= limits.MAX_WAITING:
            raise HTTPException(429, "the server is busy; try again shortly", {"Retry-After": "1"})
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    async def locate(self, picture: Picture, request: Request) -> tuple[Index, Result]:
        """Return what was found out about a photo, and the index that it refers to."""
        job = _Job(picture, request)
        self._jobs.append(job)
        self._worker.submit(self._run_batch)
        return await asyncio.wrap_future(job.answer)

    def _run_batch(self) -> None:
        alike = defaultdict(list)
        for _ in range(min(len(self._jobs), limits.MAX_BATCH)):
            job = self._jobs.popleft()
            if job.answer.set_running_or_notify_cancel():
                alike[job.request].append(job)
        for jobs in alike.values():
            self._run(jobs)

    def _run(self, jobs: list[_Job]) -> None:
        try:
            (index, model), pictures = self._live.current(), [job.picture for job in jobs]
            results = search_all(index, model, pictures, jobs[0].request)
            for job, result in zip(jobs, results, strict=True):
                job.answer.set_result((index, result))
        except Exception as error:  # noqa: BLE001 - its request raises it again.
            if len(jobs) == 1:
                jobs[0].answer.set_exception(error)
            # One photo's failure must not be its neighbours'.
            for job in jobs:
                if not job.answer.done():
                    self._run([job])
