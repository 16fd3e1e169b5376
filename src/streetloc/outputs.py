"""Saving a file under a name that the user chose, without ever replacing a file of theirs.

Each file carries a mark that names its kind, and only a file with that mark, or an empty one, is replaced.
"""

import os
import re
import zlib
from pathlib import Path

from streetloc.drafts import replace_file
from streetloc.errors import InputError

_HEAD_BYTES = 256 * 1024
_PNG_HEADER_BYTES = 33
# Version 0.1.0 wrote no marks. These are what only its files of each kind have near their start.
_UNMARKED = {
    "picture": rb"\A\x89PNG.{16}\x00\x00\x02\x6a.{13}tEXtSoftware\0Matplotlib",  # 618 pixels high
    "report": rb"\A<!doctype html>.{,400}<title>streetloc evaluation</title>",
    "segmenter": rb'"classify\.0\.0\.weight":.*"levels\.3\.0\.weight":',
    "attention head": rb'"layers\.0\.weight":\{"dtype":"F16","shape":\[512,1024,1,1\]',
    "filter": rb'"svm\.weights":',
    "ranges": rb'"(blocks\.0\.qkv\.1|trunk\.1\.layers\.0\.layer\.0\.convolution)":',
    "cross-view model": rb'\A(?!.*"codes":).*"ground\.each\.0\.weight":',
    "archive": rb'"axes":.*"codes":',
    "classifier": rb'"bias":.*"weight":.*"about":',
    "checkpoint": rb'"momentum\.0":',
    # CSV has no place for a mark.
    "table of photos": rb"\A\xef\xbb\xbfphoto,photo_id,true_lat,true_lon,answerable,rank,[^\n]*method\n",
}


def mark(kind: str) -> str:
    """Return the text that marks a file of `kind`."""
    return f"Saved by streetloc ({kind})"


def check_output(path: Path | str, kind: str) -> None:
    """Raise `InputError` unless `save_output` may write there. Call it before the work that fills the file."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"{path}: name a file in a folder that exists and can be written to")
    if not target.exists():
        return
    if target.is_file():
        with target.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        unmarked = kind in _UNMARKED and re.search(_UNMARKED[kind], head, re.DOTALL)
        if not head or mark(kind).encode() in head or unmarked:
            if not os.access(target, os.W_OK):
                raise InputError(f"{path} is read-only; choose another name")
            return
    raise InputError(
        f"{path} exists, and is no {kind} that streetloc saved; choose another name or remove it"
    )


def save_output(path: Path | str, kind: str, content: bytes) -> None:
    """Save `content` in one step. A `picture` (PNG) or `report` (HTML) gets its mark here; others bring theirs."""
    check_output(path, kind)
    if kind == "picture":
        text = b"tEXtComment\0" + mark(kind).encode()
        chunk = (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4)
        content = content[:_PNG_HEADER_BYTES] + chunk + content[_PNG_HEADER_BYTES:]
    elif kind == "report":
        content = content.replace(
            b"<head>", f'<head>\n<meta name="generator" content="{mark(kind)}">'.encode(), 1
        )
    replace_file(Path(os.path.realpath(path)), content)
