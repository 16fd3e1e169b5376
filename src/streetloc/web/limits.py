"""How much the server accepts."""

MAX_UPLOAD_BYTES = 100_000_000
MAX_UPLOAD_S = 300
MAX_EXPORT_BYTES = 20_000_000
MAX_WAITING = 32
"""Photos in hand at once, from their first byte to their answer."""
MAX_BATCH = 16
MAX_EXPLAINED = 10
"""Candidates with evidence in one answer. Each costs the decoding of a source image."""
MAX_REPORTED = 24
"""Photos in one report."""
MAX_TOGETHER = 120
"""Photos, or seconds of video, that are located together."""
MAX_SHOWN_PIXELS = 8192 * 4096
"""A larger picture is reduced to this for the eye."""
MAX_SUGGESTED = 20
MIN_TOKEN_LENGTH = 16
