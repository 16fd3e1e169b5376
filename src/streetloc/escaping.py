"""Text that stays text in a spreadsheet or a terminal."""

import re

_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def safe_line(text: object) -> str:
    """Escape line breaks and control codes, which could rewrite what a terminal shows."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def safe_text(text: str) -> str:
    """Escape only terminal control codes and the bytes of a name that is not UTF-8."""
    return _UNWRITABLE.sub(lambda match: safe_line(match[0]), text)
