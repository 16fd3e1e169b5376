"""GeoJSON points whose properties name their images."""

import json
from collections.abc import Iterator
from pathlib import Path

from streetloc.sources.documents import reading
from streetloc.sources.limits import MAX_DOCUMENT_BYTES
from streetloc.sources.tables.columns import Columns, NotAnImageTableError, Row, Sheet


def read_geojson(path: Path) -> Sheet:
    """Open a FeatureCollection or one Feature."""
    with reading(path, MAX_DOCUMENT_BYTES):
        document = json.loads(path.read_bytes())
    match document:
        case {"features": list(features)}:
            pass
        case {"type": "Feature"}:
            features = [document]
        case _:
            raise NotAnImageTableError(f"{path}: it is not a GeoJSON FeatureCollection")
    header = list(dict.fromkeys(name for feature in features for name in _cells(feature)))
    columns = Columns(header)
    used = Columns(columns.used)

    def rows() -> Iterator[tuple[str, Row]]:
        for number, feature in enumerate(features, 1):
            cells = _cells(feature)
            yield f"feature {number}", used.pick([cells.get(name) for name in used.header])

    # RFC 7946 dropped this member, but GDAL and QGIS still write it for projected layers.
    match document.get("crs"):
        case {"properties": {"name": str(crs)}}:
            return Sheet(columns, rows, crs)
    return Sheet(columns, rows)


def _cells(feature: object) -> dict[str, object]:
    if not isinstance(feature, dict):
        return {}
    properties = feature.get("properties")
    return {**(properties if isinstance(properties, dict) else {}), "geometry": feature.get("geometry")}
