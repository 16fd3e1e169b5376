"""From a request's body to a picture, in memory all the way."""

import asyncio
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from streetloc.errors import InputError
from streetloc.web import limits

_USAGE = "send one file in the multipart field `photo`, and any options in the query string"
_MAX_NAME = 1000

OPENAPI = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["photo"],
                    "properties": {"photo": {"type": "string", "format": "binary"}},
                }
            }
        },
    }
}
"""The body, described here because FastAPI's own form parsing writes large files to disk."""


class _MemoryParser(MultiPartParser):
    spool_max_size = limits.MAX_UPLOAD_BYTES


async def read_upload(request: Request) -> tuple[Path, bytes]:
    """Return the photo's name, which is only a label, and its content."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(_USAGE)
    try:
        async with asyncio.timeout(limits.MAX_UPLOAD_S):
            form = await _MemoryParser(request.headers, request.stream(), max_files=1, max_fields=0).parse()
    except (MultiPartException, ClientDisconnect):
        raise InputError(_USAGE) from None
    except TimeoutError:
        raise HTTPException(408, f"the upload took over {limits.MAX_UPLOAD_S} s") from None
    if not isinstance(photo := form.get("photo"), UploadFile):
        raise InputError(_USAGE)
    with photo.file as file:
        return Path((photo.filename or "photo")[:_MAX_NAME]), file.read()
