"""From a request's body to a picture, in memory all the way."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from streetloc.errors import InputError
from streetloc.sources.video import is_video, video_frames
from streetloc.web import limits

_USAGE = "send {} in the multipart field `photo`, and any options in the query string"
_MAX_NAME = 1000

Upload = tuple[Path, bytes]
"""A file's name, which is only a label, and its content."""


def openapi(*, several: bool) -> dict[str, Any]:
    """Describe the body here, because FastAPI's own form parsing writes large files to disk."""
    file = {"type": "string", "format": "binary"}
    photo = {"type": "array", "items": file} if several else file
    form = {"type": "object", "required": ["photo"], "properties": {"photo": photo}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}


class _MemoryParser(MultiPartParser):
    spool_max_size = limits.MAX_UPLOAD_BYTES


async def read_uploads(request: Request, most: int) -> list[Upload]:
    """Return the files of the field `photo`."""
    usage = _USAGE.format("one file" if most == 1 else f"up to {most} files")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(usage)
    try:
        async with asyncio.timeout(limits.MAX_UPLOAD_S):
            form = await _MemoryParser(
                request.headers, request.stream(), max_files=most, max_fields=0
            ).parse()
    except MultiPartException, ClientDisconnect:
        raise InputError(usage) from None
    except TimeoutError:
        raise HTTPException(408, f"the upload took over {limits.MAX_UPLOAD_S} s") from None
    photos = [photo for photo in form.getlist("photo") if isinstance(photo, UploadFile)]
    uploads = [(Path((photo.filename or "photo")[:_MAX_NAME]), photo.file.read()) for photo in photos]
    await form.close()
    if not uploads:
        raise InputError(usage)
    return uploads


def with_frames(uploads: list[Upload], *, all_videos: bool = False) -> list[Upload]:
    """Replace each video with its frames, and refuse more than can be located together."""

    def parts(name: Path, content: bytes) -> Iterator[Upload]:
        if all_videos or is_video(name):
            yield from ((frame.path, frame.data or b"") for frame in video_frames(name, data=content))
        else:
            yield name, content

    listed = list(islice((part for upload in uploads for part in parts(*upload)), limits.MAX_TOGETHER + 1))
    if len(listed) > limits.MAX_TOGETHER:
        raise InputError(
            f"the server locates at most {limits.MAX_TOGETHER} photos or seconds of video together; "
            "`streetloc locate --together` takes more"
        )
    return listed
