"""Numbers and angles as people and programs write them. Each parser raises `ValueError` with the cause."""

import math
import re
import unicodedata

_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MASCULINE ORDINAL INDICATOR}\N{ACUTE ACCENT}", "--°'")
_PART = r"(\d+(?:[.,]\d+)?)"
_MARK = r"\s*(?:degrees|deg|[°d:'\"\u2019\u201d\u2032]+)?\s*"
_ANGLE = re.compile(
    rf"([nsew]?)\s*([-+]?){_PART}(?:(?!\d){_MARK}{_PART})?(?:(?!\d){_MARK}{_PART})?{_MARK}"
    r"(north|south|east|west|[nsew]|)"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MAX_CHARACTERS = 64


def parse_number(value: object) -> float:
    """Read a finite number, with a decimal point or comma."""
    try:
        number = float(_plain(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("is not a number")
    return number


def parse_length(value: object) -> float:
    """Read a height or a projected coordinate, where a comma could also be grouping thousands."""
    text = _plain(value).removesuffix("m").rstrip()
    if _THOUSANDS.fullmatch(text):
        raise ValueError("could hold a decimal or a thousands comma; write it with a point or with neither")
    return parse_number(text)


def parse_degrees(value: object, hemispheres: str = "") -> float:
    """Read decimal degrees or degrees, minutes and seconds. `hemispheres` is "ns", "ew" or none allowed."""
    try:
        return parse_number(value)
    except ValueError:
        match = _ANGLE.fullmatch(_plain(value))
    if not match or (match[1] and match[6]):
        raise ValueError("is not an angle in degrees")
    texts = [part.replace(",", ".") for part in match.group(3, 4, 5) if part]
    parts = [float(text) for text in texts]
    if any(part > 60 for part in parts[1:]) or any("." in text for text in texts[:-1]):
        raise ValueError("is not valid degrees, minutes and seconds")
    letter = match[1] or match[6][:1]
    if letter not in hemispheres:
        raise ValueError(f"cannot lie {letter.upper()}; latitude and longitude may be swapped")
    if match[2] == "-" and letter in ("n", "e"):
        raise ValueError("has a sign that contradicts its letter")
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return float(-degrees if match[2] == "-" or letter in ("s", "w") else degrees)


def _plain(value: object) -> str:
    text = str(value)
    if len(text) > _MAX_CHARACTERS or "_" in text:
        raise ValueError("is not a number")
    return (text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_SIGNS))).strip().lower()
