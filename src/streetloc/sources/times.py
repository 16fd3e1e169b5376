"""Capture times as tables and file names give them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_FIRST = re.compile(r"(?P<y>\d{4})(?:[-:/.](?P<m>\d\d?)(?:[-:/.](?P<d>\d\d?))?)?(?P<clock>[T ].*)?")
_COMPACT = re.compile(r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)?(?P<clock>[T_ ].*|\d{6})?")
_DAY_FIRST = re.compile(
    r"(?P<d>\d\d?)[-. ](?P<m>[A-Za-z]{3,9}|(?<=\.)\d\d?)[-. ](?P<y>\d{4})(?P<clock>[T ].*)?"
)
_EITHER_FIRST = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4})([T ].*)?")
_UNIX = re.compile(r"(\d{10})(\d{3})?(?:\.\d+)?")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_SERIAL_EPOCH = datetime.fromisoformat("1899-12-30")
"""Spreadsheets count days from here, and save the count where a cell has lost its date format."""
_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:.]+) ?([ap])m", re.IGNORECASE)
_ADVICE = "write it like 2024-01-31 15:30:00"


def shows_day_first(value: object) -> bool | None:
    """Say whether a date like 31/01/2024 can only be day first (True) or only month first (False)."""
    match = _EITHER_FIRST.fullmatch(str(value))
    return int(match[1]) > 12 if match and max(int(match[1]), int(match[2])) > 12 else None


def parse_time(value: object, day_first: bool | None = None) -> str:
    """Return ISO 8601, or raise `ValueError`. `day_first` settles dates like 01/02/2024."""
    text = str(value)
    if match := _UNIX.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if match[2] else 1), UTC).isoformat()
    if match := _SERIAL.fullmatch(text):
        time = _SERIAL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        return (time if match[1] else time.date()).isoformat()
    if match := _EITHER_FIRST.fullmatch(text):
        shown = shows_day_first(text)
        if shown is None and day_first is None and int(match[1]) != int(match[2]):
            raise ValueError(f"could be day first or month first; {_ADVICE}")
        day, month = match.group(1, 2) if (day_first if shown is None else shown) else match.group(2, 1)
        text = f"{match[3]}-{month}-{day}{match[4] or ''}"
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _DAY_FIRST.fullmatch(text):
        with suppress(ValueError):
            month = match["m"] or "1"
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
            date = f"{match['y']}-{number:02}-{int(match['d'] or 1):02}"
            if not match["clock"]:
                return datetime.fromisoformat(date).date().isoformat()
            return datetime.fromisoformat(f"{date}T{_iso_clock(match['clock'])}").isoformat()
    raise ValueError(f"is not a date; {_ADVICE}")


def _iso_clock(text: str) -> str:
    text = text.lstrip("T_ ")
    if match := _TWELVE_HOURS.fullmatch(text):
        text = f"{int(match[1]) % 12 + 12 * (match[3] in 'pP')}{match[2]}"
    return re.sub(r"^(?=\d:)", "0", text).replace("UTC", "Z").replace(" ", "")
