"""Who may ask, and what a browser may do with the answer."""

import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streetloc.web.limits import MAX_EXPORT_BYTES, MAX_UPLOAD_BYTES

_TOO_LARGE = (
    f"an upload may hold {MAX_UPLOAD_BYTES // 10**6} MB, and an export {MAX_EXPORT_BYTES // 10**6} MB"
)
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: {}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Answer in ASCII like the command line, which also carries file names that are not valid Unicode."""
    return Response(json.dumps(content, default=_as_object), status, headers, "application/json")


def _as_object(instance: Any) -> dict[str, Any]:
    # `asdict` would copy every point of the evidence.
    return {part.name: getattr(instance, part.name) for part in fields(instance)}


def refusal(status: int, reason: str, headers: Mapping[str, str] | None = None) -> Response:
    """Answer with a one-line error."""
    return json_response({"error": reason}, status, headers)


class Guard:
    """Refuses other sites' pages, and with a token, API calls that lack it. No body has been read by then."""

    def __init__(self, app: ASGIApp, token: str | None, tile_origin: str) -> None:
        self._app, self._token = app, token
        self._headers = {
            "Content-Security-Policy": _POLICY.format(tile_origin),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on or refuse it."""
        too_large = False

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        async def send_in_our_form(message: Message) -> None:
            # Starlette's limit on bodies answers in plain text.
            nonlocal too_large
            if message.get("status") == 413:
                too_large = True
                await refusal(413, _TOO_LARGE)(scope, receive, send_guarded)
            elif not too_large:
                await send_guarded(message)

        refused = self._check(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_in_our_form)

    def _check(self, path: str, headers: Headers) -> Response | None:
        host, is_api = headers.get("host", ""), path.startswith("/api/")
        # A site can point its own name at this machine, but it cannot know the token.
        if not self._token and not _LOOPBACK_HOST.fullmatch(host):
            return refusal(403, "use localhost or 127.0.0.1 as the host, or start the server with a token")
        foreign_origin = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        # Browsers send no Origin for an image or a script.
        if foreign_origin or (is_api and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return refusal(403, "other sites' pages may not use this server")
        if self._token and is_api and path != "/api/health":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self._token.encode()):
                reason = "send the server's token as `Authorization: Bearer TOKEN`"
                return refusal(401, reason, {"WWW-Authenticate": "Bearer"})
        return None
