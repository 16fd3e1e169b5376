"""From a request that carries photos to its response."""

from collections.abc import Callable
from functools import partial

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from streetloc.errors import InputError
from streetloc.evidence.views import data_url
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Query
from streetloc.pipeline.locate import EVERYWHERE, conclude
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Picture
from streetloc.tasks.findings import Finding, examine, join_findings, lean
from streetloc.tasks.report import Report
from streetloc.web import limits, originals
from streetloc.web.batches import Batcher
from streetloc.web.guard import json_response
from streetloc.web.live import LiveIndex
from streetloc.web.options import ReportedSearch, Search
from streetloc.web.schema import Frame
from streetloc.web.uploads import Upload, read_uploads, with_frames
from streetloc.workers import cores

Writer = Callable[[Index, Picture | None, Finding], object]


class PhotoHandler:
    """Reads uploads, queues them for the model, and writes the answers."""

    def __init__(self, live: LiveIndex, batcher: Batcher) -> None:
        self._live, self._batcher = live, batcher
        # A large picture takes hundreds of megabytes to decode.
        self._in_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(cores()))

    async def answer(self, request: Request, search: Search, write: Writer) -> Response:
        """Return what `write` makes of the finding on a request's one photo."""
        search.request()  # Bad options are refused before the upload.
        with self._batcher.place():
            [upload] = await read_uploads(request, 1)
            index, picture, finding = await self._find(upload, search)
            if finding.answer.error:
                return json_response(finding.answer, 422)
            return json_response(await self._in_thread(write, index, picture, finding))

    async def answer_together(self, request: Request, search: Search, write: Writer) -> Response:
        """Return a list of what `write` makes of each photo or frame, located by their joint evidence."""
        search.request()
        with self._batcher.place():
            index, found = await self._find_all(request, await self._sequence(request), search, together=True)
            return json_response([await self._in_thread(write, index, *pair) for pair in found])

    async def report(self, request: Request, search: ReportedSearch) -> Response:
        """Return the report on a request's photos."""
        asked, together = search.request(), search.together
        with self._batcher.place():
            photos = await (
                self._sequence(request) if together else read_uploads(request, limits.MAX_REPORTED)
            )
            index, found = await self._find_all(request, photos, search, together=together)
            claim = await self._in_thread(search.claim, index)
            _, model = await self._in_thread(self._live.current)
            page = Report(index, model.device, asked, claim, len(photos), together=together)
            for (_name, content), (_picture, finding) in zip(photos, found, strict=True):
                await self._in_thread(page.add, content, finding)
            # Shown from here, the page would fall under this server's policy, which forbids its styles.
            headers = {"Content-Disposition": 'attachment; filename="streetloc-report.html"'}
            return HTMLResponse(await self._in_thread(page.render), headers=headers)

    async def frames(self, request: Request) -> Response:
        """Return the frames that stand for a request's one video."""
        with self._batcher.place():
            [video] = await read_uploads(request, 1)
            frames = await self._in_thread(partial(with_frames, [video], all_videos=True))
            return json_response([Frame(str(name), data_url("image/jpeg", jpeg)) for name, jpeg in frames])

    async def original(self, request: Request) -> Response:
        """Return a request's one photo as a browser can show it."""
        with self._batcher.place():
            [upload] = await read_uploads(request, 1)
            return await self._in_thread(lambda: originals.original(open_picture(*upload, panorama=False)))

    async def source(self, number: int, fingerprint: str) -> Response:
        """Return a reference's whole image."""
        with self._batcher.place():
            return await self._in_thread(
                lambda: originals.source(self._live.current()[0], number, fingerprint)
            )

    async def _sequence(self, request: Request) -> list[Upload]:
        return await self._in_thread(with_frames, await read_uploads(request, limits.MAX_TOGETHER))

    async def _find(self, upload: Upload, search: Search) -> tuple[Index, Picture | None, Finding]:
        asked, picture = search.request(), None
        try:
            picture = await self._in_thread(partial(open_picture, *upload, panorama=search.panorama))
        except InputError as error:
            index, _ = await self._in_thread(self._live.current)
            result = conclude(index, Query(str(upload[0]), error=str(error)), [], EVERYWHERE)
        else:
            index, result = await self._batcher.locate(picture, asked)
        finding = await self._in_thread(lambda: examine(index, result, asked, search.claim(index)))
        return index, picture, finding

    async def _find_all(
        self, request: Request, photos: list[Upload], search: Search, *, together: bool
    ) -> tuple[Index, list[tuple[Picture | None, Finding]]]:
        """Take one photo at a time, so that other requests are answered in between."""
        index, _ = await self._in_thread(self._live.current)
        claim = await self._in_thread(search.claim, index)
        pictures, findings = [], []
        for upload in photos:
            if await request.is_disconnected():
                raise HTTPException(408, "the client has gone")
            searched, picture, finding = await self._find(upload, search)
            if searched is not index:
                raise HTTPException(429, "the index has just changed; try again", {"Retry-After": "1"})
            pictures.append(picture)
            findings.append(lean(finding))
        if together:
            findings = await self._in_thread(join_findings, index, findings, search.request(), claim)
        return index, list(zip(pictures, findings, strict=True))
