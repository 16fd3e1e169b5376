"""The routes under /api."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from streetloc.areas import Circle
from streetloc.errors import InputError, StreetlocError
from streetloc.index_build.index import Index
from streetloc.index_build.summary import info
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.locate import Result
from streetloc.pipeline.search import Request as SearchRequest
from streetloc.preprocessing.crops import parse_crop
from streetloc.query.formats import WRITERS
from streetloc.query.results import MAX_TOP, Location
from streetloc.sources.decode import open_picture
from streetloc.sources.record import Picture
from streetloc.web import coverage, limits, uploads
from streetloc.web.basemap import Basemap
from streetloc.web.batches import Batcher
from streetloc.web.explanation import explanation
from streetloc.web.guard import json_response, refusal
from streetloc.web.live import LiveIndex
from streetloc.workers import cores

_Writer = Callable[[Index, Picture, Result, int], object]
_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": f"The upload is over {limits.MAX_UPLOAD_BYTES // 10**6} MB."},
    422: {"description": "The photo or an option cannot be used; `error` says why."},
    429: {"description": "The queue is full; see `Retry-After`."},
    503: {"description": "The index or the model cannot be used just now."},
}


class Search(BaseModel, extra="forbid"):
    """The options of a search."""

    top: int = Field(5, ge=1, le=MAX_TOP, description="How many candidates to list.")
    lat: float | None = Field(None, description="The latitude of the centre of an area to search in.")
    lon: float | None = Field(None, description="Its longitude.")
    radius: float | None = Field(None, description="Its radius in metres.")
    crop: str | None = Field(None, description="LEFT,TOP,RIGHT,BOTTOM, as fractions of the upright photo.")
    panorama: bool | None = Field(
        None, description="Whether it is a panorama; by default its tags and pixels say."
    )
    quick: bool = Field(False, description="Give the first pass's answer, with no second look.")

    def area(self) -> Circle | None:
        """Return the area to search in, if there is one."""
        given = [value for value in (self.lat, self.lon, self.radius) if value is not None]
        if len(given) not in (0, 3):
            raise InputError("lat, lon and radius go together")
        return Circle(*given) if given else None


class ExplainedSearch(Search):
    """The options of a search with evidence."""

    top: int = Field(5, ge=1, le=limits.MAX_EXPLAINED, description="How many candidates to explain.")


def photo_routes(batcher: Batcher) -> APIRouter:
    """Return the routes that take a photo."""
    router = _router()
    # A large picture takes hundreds of megabytes to decode.
    decoders = CapacityLimiter(cores())

    async def answer(request: Request, search: Search, write: _Writer) -> Response:
        edges = None if search.crop is None else parse_crop(search.crop)
        asked = SearchRequest(search.top, search.area(), crop=edges, quick=search.quick)
        with batcher.place():
            name, content = await uploads.read_upload(request)

            try:
                read = partial(open_picture, name, content, panorama=search.panorama)
                picture = await to_thread.run_sync(read, limiter=decoders)
            except InputError as error:
                return json_response(Location(str(name), "error", error=str(error)).to_dict(), 422)
            index, result = await batcher.locate(picture, asked)
            if result.query.error:
                return json_response(_location(index, picture, result, search.top), 422)
            parts = index, picture, result, search.top
            return json_response(await to_thread.run_sync(write, *parts, limiter=decoders))

    @router.post("/locate", response_model=Location, responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def locate(request: Request, search: Annotated[Search, Query()]) -> Response:
        """Say where a photo was taken, as `streetloc locate --format json` does."""
        return await answer(request, search, _location)

    @router.post("/explain", responses=_REFUSALS, openapi_extra=uploads.OPENAPI)
    async def explain(request: Request, search: Annotated[ExplainedSearch, Query()]) -> Response:
        """Return the `location` together with each candidate's view, inliers and features."""
        return await answer(request, search, explanation)

    @router.post("/export/{kind}", max_body_size=limits.MAX_EXPORT_BYTES)
    def export(kind: Literal["csv", "geojson"], locations: list[Location]) -> Response:
        """Turn a list of answers into the command line's CSV or GeoJSON."""
        return Response("".join(WRITERS[kind](locations)), media_type=_MEDIA_TYPES[kind])

    return router


def index_routes(live: LiveIndex, batcher: Batcher, basemap: Basemap) -> APIRouter:
    """Return the routes that describe the index and the server."""
    router = _router()

    @router.get("/index")
    def index() -> Response:
        """Describe the index as `streetloc info` does. `commit` changes whenever the index does."""
        current = live.current()[0]
        server = {"basemap": asdict(basemap), "max_upload_bytes": limits.MAX_UPLOAD_BYTES}
        return json_response(asdict(info(current.folder)) | {"commit": coverage.commit_id(current)} | server)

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


def _location(index: Index, _: Picture, result: Result, top: int) -> object:
    return to_location(index, result, top).to_dict()
