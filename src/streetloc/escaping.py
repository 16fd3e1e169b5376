"""Text that stays text in a spreadsheet or a terminal."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def safe_line(text: object) -> str:
    """Escape line breaks and control codes, which could rewrite what a terminal shows."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
