"""How much the readers accept. Anything larger is refused before it is decoded or parsed."""

MAX_PIXELS = 250_000_000
MAX_IMAGE_BYTES = 1_000_000_000
MAX_VIDEO_BYTES = 500_000_000_000
MAX_SIDECAR_BYTES = 20_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
"""Unpacked."""
MAX_TABLE_BYTES = 2_000_000_000
MAX_DOCUMENT_BYTES = 250_000_000
"""For GeoJSON and GPX, which are parsed whole."""
MAX_ROWS = 5_000_000
MAX_FOLDER_DEPTH = 32
