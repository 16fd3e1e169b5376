"""The routes under /api."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.security import HTTPBearer

from streetloc.areas import MAX_NAME, Street
from streetloc.city.streets import streets_of
from streetloc.errors import StreetlocError
from streetloc.index_build.index import Index
from streetloc.query.formats import WRITERS
from streetloc.query.results import Location
from streetloc.sources.record import Picture
from streetloc.tasks.claims import Verification, make_claim
from streetloc.tasks.findings import Finding
from streetloc.web import coverage, limits, schema, uploads
from streetloc.web.basemap import Basemap
from streetloc.web.batches import Batcher
from streetloc.web.explanation import explanation
from streetloc.web.guard import json_response, refusal
from streetloc.web.live import LiveIndex
from streetloc.web.options import ClaimedSearch, ExplainedSearch, ReportedSearch, Search
from streetloc.web.photos import PhotoHandler
from streetloc.web.schema import binary, refusals

_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json"}
_Name = Annotated[str, Query(max_length=MAX_NAME)]


def photo_routes(handler: PhotoHandler) -> APIRouter:
    """Return the routes that answer about photos."""
    router = _router()

    @router.post("/locate", **_upload(Location))
    async def locate(request: Request, search: Annotated[Search, Query()]) -> Response:
        """Say where a photo was taken, as `streetloc locate --format json` does."""
        return await handler.answer(request, search, _answer)

    @router.post("/verify", **_upload(Verification))
    async def verify(request: Request, search: Annotated[ClaimedSearch, Query()]) -> Response:
        """Check that a photo was taken `at` a place, as `streetloc verify --format json` does."""
        return await handler.answer(request, search, _answer)

    @router.post("/explain", **_upload(schema.Explanation))
    async def explain(request: Request, search: Annotated[ExplainedSearch, Query()]) -> Response:
        """Return the `location` together with each candidate's view, inliers and features."""
        return await handler.answer(request, search, explanation)

    @router.post("/together", **_upload(list[Verification | Location], several=True))
    async def together(request: Request, search: Annotated[Search, Query()]) -> Response:
        """Locate a video, or the photos of one spot or one walk in their order, as `--together` does."""
        return await handler.answer_together(request, search, _answer)

    @router.post("/together/explain", **_upload(list[schema.Explanation], several=True))
    async def explain_together(request: Request, search: Annotated[ExplainedSearch, Query()]) -> Response:
        """Locate photos together, and return each one's evidence too."""
        return await handler.answer_together(request, search, explanation)

    @router.post("/report", **_upload("text/html", several=True))
    async def report(request: Request, search: Annotated[ReportedSearch, Query()]) -> Response:
        """Return the page that `--report` saves, for one photo or several. With `at`, it gives verdicts."""
        return await handler.report(request, search)

    @router.post(
        "/export/{kind}",
        max_body_size=limits.MAX_EXPORT_BYTES,
        response_class=Response,
        responses={200: {"content": {media: {} for media in _MEDIA_TYPES.values()}}} | refusals(413),
    )
    def export(kind: Literal["csv", "geojson"], answers: list[Verification]) -> Response:
        """Turn a list of answers into the command line's CSV or GeoJSON."""
        locations = (
            answers
            if any(one.claim for one in answers)
            else [Location(**one.location_fields()) for one in answers]
        )
        return Response("".join(WRITERS[kind](locations)), media_type=_MEDIA_TYPES[kind])

    return router


def picture_routes(handler: PhotoHandler) -> APIRouter:
    """Return the routes that give pictures to look at."""
    router = _router()

    @router.post("/frames", **_upload(list[schema.Frame]))
    async def frames(request: Request) -> Response:
        """Return the frames by which a video is located: one for each second."""
        return await handler.frames(request)

    @router.post("/original", **_upload("image/jpeg"))
    async def original(request: Request) -> Response:
        """Return a photo upright and at its own resolution, whatever its format."""
        return await handler.original(request)

    @router.get(
        "/source/{number}/{fingerprint}",
        response_class=Response,
        responses=binary("image/jpeg") | refusals(404, 429),
    )
    async def source(number: int, fingerprint: str) -> Response:
        """Return a candidate's whole image. Its evidence gives this address, as `source`."""
        return await handler.source(number, fingerprint)

    return router


def index_routes(live: LiveIndex, basemap: Basemap) -> APIRouter:
    """Return the routes that describe the index."""
    router = _router()

    @router.get("/index", response_model=schema.IndexSummary)
    def index() -> Response:
        """Describe the index as `streetloc info` does. `commit` changes whenever the index does."""
        summary = schema.IndexSummary(
            **coverage.summary(live.current()[0]),
            basemap=basemap,
            max_upload_bytes=limits.MAX_UPLOAD_BYTES,
            max_together=limits.MAX_TOGETHER,
            max_reported=limits.MAX_REPORTED,
        )
        return json_response(summary)

    @router.get("/streets", response_model=list[str])
    def streets(q: _Name = "") -> Response:
        """List the names of the streets that hold the text `q`, or else resemble it."""
        return json_response(streets_of(live.current()[0]).suggest(q, limits.MAX_SUGGESTED))

    @router.get("/place", response_model=schema.Place)
    def place(name: _Name, radius: float | None = None) -> Response:
        """Look up a street's name or LAT,LON as `at` does, and return its shape."""
        current = live.current()[0]
        claim, known = make_claim(current, name, radius), streets_of(current)
        area = claim.area
        roads = known.find(area.name)[1] if isinstance(area, Street) else []
        centre = None if isinstance(area, Street) else (area.lat, area.lon)
        lines = [known.line(road).tolist() for road in roads]
        return json_response(schema.Place(claim.place, lines, centre, area.radius_m))

    @router.get("/coverage/{part}", response_class=Response, responses=binary("application/octet-stream"))
    def index_coverage(part: Literal["places", "roads"]) -> Response:
        """Return latitude and longitude pairs as little-endian doubles. A pair of NaNs ends each road."""
        read = coverage.places if part == "places" else coverage.roads
        return Response(read(live.current()[0]), media_type="application/octet-stream")

    return router


def health_route(live: LiveIndex, batcher: Batcher) -> APIRouter:
    """Return the one route that needs no token."""
    router = APIRouter(prefix="/api")

    @router.get("/health", response_model=schema.Health, responses=refusals(403, 503))
    def health() -> Response:
        """Say whether photos can be located, and how many are waiting."""
        try:
            live.current()
        except StreetlocError:
            return refusal(503, "the index cannot be used; /api/index says why")
        return json_response(schema.Health("ok", batcher.admitted))

    return router


def _router() -> APIRouter:
    # The guard checks the token. This only offers it in the OpenAPI docs.
    token = Security(HTTPBearer(auto_error=False))
    return APIRouter(prefix="/api", dependencies=[token], responses=refusals(401, 403, 422, 503))


def _upload(answer: object, *, several: bool = False) -> dict[str, Any]:
    """Describe a route that takes files, and answers with a model or a media type."""
    route: dict[str, Any] = {"openapi_extra": uploads.openapi(several=several)}
    refused = refusals(408, 413, 429)
    if isinstance(answer, str):
        return route | {"response_class": Response, "responses": binary(answer) | refused}
    return route | {"response_model": answer, "responses": refused}


def _answer(_index: Index, _picture: Picture | None, finding: Finding) -> object:
    return finding.answer
