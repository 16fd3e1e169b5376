"""From a request's body to a picture, in memory all the way."""

import asyncio
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from streetloc.errors import InputError
from streetloc.web import limits

_USAGE = "send {} in the multipart field `photo`, and any options in the query string"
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


async def read_uploads(request: Request, most: int) -> list[tuple[Path, bytes]]:
    """Return each photo's name, which is only a label, and its content."""
    usage = _USAGE.format("one file" if most == 1 else f"up to {most} files")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(usage)
    try:
        async with asyncio.timeout(limits.MAX_UPLOAD_S):
            form = await _MemoryParser(
                request.headers, request.stream(), max_files=most, max_fields=0
            ).parse()
    except (MultiPartException, ClientDisconnect):
        raise InputError(usage) from None
    except TimeoutError:
        raise HTTPException(408, f"the upload took over {limits.MAX_UPLOAD_S} s") from None
    photos = [photo for photo in form.getlist("photo") if isinstance(photo, UploadFile)]
    uploads = [(Path((photo.filename or "photo")[:_MAX_NAME]), photo.file.read()) for photo in photos]
    await form.close()
    if not uploads:
        raise InputError(usage)
    return uploads
