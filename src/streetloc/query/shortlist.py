"""Finding the reference views that are worth verifying."""

from streetloc.arrays import Mask
from streetloc.index_build.index import Index
from streetloc.index_build.retriever import Hit as Hit
from streetloc.query.photo import QueryFeatures


def shortlist(index: Index, query: QueryFeatures, count: int, allowed: Mask | None) -> list[Hit]:
    """Return up to `count` views, best first."""
    if not len(query.points):
        return []
    return index.encoder.retriever.shortlist(index.lists, query.descriptors, query.pooled, count, allowed)
