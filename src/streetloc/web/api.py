"""The routes under /api."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer

from streetloc.areas import MAX_NAME
from streetloc.city.streets import streets_of
from streetloc.errors import StreetlocError
from streetloc.index_build.index import Index
from streetloc.query.formats import WRITERS
from streetloc.query.results import Location
from streetloc.sources.record import Picture
from streetloc.tasks.claims import Verification
from streetloc.tasks.findings import Finding
from streetloc.web import coverage, limits, uploads
from streetloc.web.basemap import Basemap
from streetloc.web.batches import Batcher
from streetloc.web.explanation import explanation
from streetloc.web.guard import json_response, refusal
from streetloc.web.live import LiveIndex
from streetloc.web.options import ClaimedSearch, ExplainedSearch, Search
from streetloc.web.photos import PhotoHandler

_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": f"The upload is over {limits.MAX_UPLOAD_BYTES // 10**6} MB."},
    422: {"description": "The photo or an option cannot be used; `error` says why."},
    429: {"description": "The queue is full; see `Retry-After`."},
    503: {"description": "The index or the model cannot be used just now."},
}


def photo_routes(live: LiveIndex, batcher: Batcher) -> APIRouter:
    """Return the routes that take photos."""
    router, handler = _router(), PhotoHandler(live, batcher)

    @router.post("/locate", response_model=Location, responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def locate(request: Request, search: Annotated[Search, Query()]) -> Response:
        """Say where a photo was taken, as `streetloc locate --format json` does."""
        return await handler.answer(request, search, _answer)

    @router.post("/verify", response_model=Verification, responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def verify(request: Request, search: Annotated[ClaimedSearch, Query()]) -> Response:
        """Check that a photo was taken `at` a place, as `streetloc verify --format json` does."""
        return await handler.answer(request, search, _answer)

    @router.post("/explain", responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def explain(request: Request, search: Annotated[ExplainedSearch, Query()]) -> Response:
        """Return the `location` together with each candidate's view, inliers and features."""
        return await handler.answer(request, search, explanation)

    @router.post("/report", response_class=HTMLResponse, responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def report(request: Request, search: Annotated[Search, Query()]) -> Response:
        """Return the page that `--report` saves, for one photo or several. With `at`, it gives verdicts."""
        return await handler.report(request, search)

    @router.post("/export/{kind}", max_body_size=limits.MAX_EXPORT_BYTES)
    def export(kind: Literal["csv", "geojson"], answers: list[Verification]) -> Response:
        """Turn a list of answers into the command line's CSV or GeoJSON."""
        locations = (
            answers
            if any(one.claim for one in answers)
            else [Location(**one.location_fields()) for one in answers]
        )
        return Response("".join(WRITERS[kind](locations)), media_type=_MEDIA_TYPES[kind])

    return router


def index_routes(live: LiveIndex, batcher: Batcher, basemap: Basemap) -> APIRouter:
    """Return the routes that describe the index and the server."""
    router = _router()

    @router.get("/index")
    def index() -> Response:
        """Describe the index as `streetloc info` does. `commit` changes whenever the index does."""
        server = {"basemap": asdict(basemap), "max_upload_bytes": limits.MAX_UPLOAD_BYTES}
        return json_response(coverage.summary(live.current()[0]) | server)

    @router.get("/streets")
    def streets(q: Annotated[str, Query(max_length=MAX_NAME)] = "") -> Response:
        """List the names of the streets that hold the text `q`, or else resemble it."""
        return json_response(streets_of(live.current()[0]).suggest(q, limits.MAX_SUGGESTED))

    @router.get("/street")
    def street(name: Annotated[str, Query(max_length=MAX_NAME)]) -> Response:
        """Return a street's `name` as the road file spells it, and its `lines` of latitudes and longitudes."""
        known = streets_of(live.current()[0])
        spelled, roads = known.find(name)
        return json_response({"name": spelled, "lines": [known.line(road).tolist() for road in roads]})

    @router.get("/coverage/{part}", response_class=Response)
    def index_coverage(part: Literal["places", "roads"]) -> Response:
        """Return latitude and longitude pairs as little-endian doubles. A pair of NaNs ends each road."""
        read = coverage.places if part == "places" else coverage.roads
        return Response(read(live.current()[0]), media_type="application/octet-stream")

    @router.get("/health", responses={503: _REFUSALS[503]})
    def health() -> Response:
        """Say whether photos can be located, and how many are waiting. It needs no token."""
        try:
            live.current()
        except StreetlocError:
            return refusal(503, "the index cannot be used; /api/index says why")
        return json_response({"status": "ok", "waiting": batcher.admitted})

    return router


def _router() -> APIRouter:
    # The guard checks the token. This only offers it in the OpenAPI docs.
    return APIRouter(prefix="/api", dependencies=[Security(HTTPBearer(auto_error=False))])


def _answer(_index: Index, _picture: Picture, finding: Finding) -> object:
    return finding.answer.to_dict()
