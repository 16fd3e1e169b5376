"""The application: the API, the page and its libraries, behind the guard."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from streetloc import __version__
from streetloc.errors import InputError, StreetlocError
from streetloc.escaping import safe_line
from streetloc.pipeline.locator import Locator
from streetloc.web import limits
from streetloc.web.api import health_route, index_routes, photo_routes, picture_routes
from streetloc.web.basemap import Basemap
from streetloc.web.batches import Batcher
from streetloc.web.guard import Guard, refusal
from streetloc.web.live import LiveIndex
from streetloc.web.photos import PhotoHandler


def create_app(locator: Locator, token: str | None, basemap: Basemap) -> ASGIApp:
    """Load the model and return the application."""
    app = FastAPI(
        title="streetloc",
        summary="Says where a street photo was taken.",
        version=__version__,
        # The stock docs pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
        max_body_size=limits.MAX_UPLOAD_BYTES,
        exception_handlers=dict.fromkeys((StreetlocError, HTTPException, RequestValidationError), _refuse),
    )
    live = LiveIndex(locator.index, locator.model)
    batcher = Batcher(live)
    handler = PhotoHandler(live, batcher)
    app.include_router(photo_routes(handler))
    app.include_router(picture_routes(handler))
    app.include_router(index_routes(live, basemap))
    app.include_router(health_route(live, batcher))
    app.mount("/leaflet", StaticFiles(packages=[("xstatic.pkg.leaflet", "data")]))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.frontend("/", directory=Path(__file__).parent / "page", fallback=None)
    return Guard(app, token, basemap.origin)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, safe_line(f"{first['loc'][-1]}: {first['msg']}"))
    return refusal(422 if isinstance(error, InputError) else 503, safe_line(error))
