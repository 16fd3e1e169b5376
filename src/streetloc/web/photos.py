"""From a request that carries photos to its response."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from streetloc.errors import InputError
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Query
from streetloc.pipeline.locate import EVERYWHERE, conclude
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Picture
from streetloc.tasks.findings import Finding, examine
from streetloc.tasks.report import Report
from streetloc.web import limits, uploads
from streetloc.web.batches import Batcher
from streetloc.web.guard import json_response
from streetloc.web.live import LiveIndex
from streetloc.web.options import Search
from streetloc.workers import cores

Writer = Callable[[Index, Picture, Finding], object]


class PhotoHandler:
    """Reads uploads, queues them for the model, and writes the answers."""

    def __init__(self, live: LiveIndex, batcher: Batcher) -> None:
        self._live, self._batcher = live, batcher
        # A large picture takes hundreds of megabytes to decode.
        self._in_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(cores()))

    async def _find(
        self, name: Path, content: bytes, search: Search
    ) -> tuple[Index, Picture | None, Finding]:
        asked, picture = search.request(), None
        try:
            picture = await self._in_thread(partial(open_picture, name, content, panorama=search.panorama))
        except InputError as error:
            index, _ = await self._in_thread(self._live.current)
            result = conclude(index, Query(str(name), error=str(error)), [], EVERYWHERE)
        else:
            index, result = await self._batcher.locate(picture, asked)
        return (
            index,
            picture,
            await self._in_thread(lambda: examine(index, result, asked, search.claim(index))),
        )

    async def answer(self, request: Request, search: Search, write: Writer) -> Response:
        """Return what `write` makes of the finding on a request's one photo."""
        search.request()  # Bad options are refused before the upload.
        with self._batcher.place():
            [upload] = await uploads.read_uploads(request, 1)
            index, picture, finding = await self._find(*upload, search)
            if picture is None or finding.answer.error:
                return json_response(finding.answer.to_dict(), 422)
            return json_response(await self._in_thread(write, index, picture, finding))

    async def report(self, request: Request, search: Search) -> Response:
        """Return the report on a request's photos."""
        asked = search.request()
        with self._batcher.place():
            photos = await uploads.read_uploads(request, limits.MAX_REPORTED)
            index, model = await self._in_thread(self._live.current)
            claim = await self._in_thread(search.claim, index)
            page = Report(index, model.device, asked, claim, len(photos), together=False)
            for name, content in photos:
                searched, _, finding = await self._find(name, content, search)
                if searched is not index:
                    raise HTTPException(429, "the index has just changed; try again", {"Retry-After": "1"})
                await self._in_thread(page.add, content, finding)
            # Shown from here, the page would fall under this server's policy, which forbids its styles.
            headers = {"Content-Disposition": 'attachment; filename="streetloc-report.html"'}
            return HTMLResponse(await self._in_thread(page.render), headers=headers)
