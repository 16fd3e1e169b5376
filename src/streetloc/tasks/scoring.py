"""Recall of rankings that had no verification: an index's shortlist, or those of another method."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from streetloc.arrays import Floats, Mask
from streetloc.city.districts import split_views
from streetloc.errors import InputError
from streetloc.evaluation import measures
from streetloc.evaluation.protocols import Protocol, choose_protocol
from streetloc.evaluation.rows import truth_cells
from streetloc.features.reduction import unit
from streetloc.geodesy import distance_m, to_xyz
from streetloc.pipeline.extract import Query, extract
from streetloc.pipeline.locator import Locator
from streetloc.progress import Progress, silent
from streetloc.query.photo import describe_query
from streetloc.query.shortlist import shortlist
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record
from streetloc.sources.scan import Sources, scan
from streetloc.workers import batched, ordered_map

SHORTLIST_RANKS = (*range(1, measures.MAX_RANK + 1), 50, 100)
Vectors = ArrayLike | Mapping[str, ArrayLike]
"""A row for each image in the order of its source, or each image's vector or vectors by its name."""
_Found = Sequence[Record | Problem]


@dataclass(frozen=True)
class Scores:
    """Recall in percent, by the rules and under the names of an `Evaluation`, for N up to 25, and 50 and 100."""

    method: str
    protocol: str
    radius_m: float
    queries: int
    unanswerable: int
    skipped: int
    recall: dict[int, float]
    recall_of_all: dict[int, float]
    recall_at_1_interval: tuple[float, float] | None
    outcomes: list[tuple[Record, bool, float]] = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        """Return the object that `--format json` prints: everything but the outcomes."""
        return {part.name: getattr(self, part.name) for part in fields(self) if part.name != "outcomes"}

    def rows(self) -> Iterator[dict[str, object]]:
        """Yield a row for each photo."""
        for truth, answerable, rank in self.outcomes:
            yield truth_cells(truth, answerable=answerable, rank=rank) | {"method": self.method}


def evaluate_shortlist(
    index: Path | str,
    queries: Sources,
    *,
    radius_m: float = 25,
    subtask: str | None = None,
    device: str = "auto",
    options: SourceOptions | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score an index's retrieval alone: reference images in the order of their most similar view."""
    measures.check_radius(radius_m)
    locator = Locator(index, device=device)
    opened, records = locator.index, [locator.index.record(n) for n in range(len(locator.index.lat_lon))]
    protocol = choose_protocol(list(scan(queries, options)), {record.id for record in records}, subtask)
    allowed = split_views(opened, np.array(list(map(protocol.admits, records)))[opened.picture_of_view])
    # A panorama's views may fill several places.
    count = SHORTLIST_RANKS[-1] * int(np.bincount(opened.picture_of_view).max())

    def ranking(query: Query) -> list[int] | None:
        hits, first = [], 0
        for own, views in zip(opened.districts, allowed, strict=True):
            for window in describe_query(query.features, own.encoder, own.recipe, query.fov_deg):
                hits += [(-hit.score, first + hit.view) for hit in shortlist(own, window, count, views)]
            first += len(own.picture_of_view)
        pictures = dict.fromkeys(int(opened.picture_of_view[view]) for _, view in sorted(hits))
        return None if query.error else list(pictures)[: SHORTLIST_RANKS[-1]]

    def work(batch: list[Record]) -> list[list[int] | None]:
        return list(map(ranking, extract(opened, locator.model, [truth.picture for truth in batch])))

    batches = ordered_map(work, batched(protocol.queries, locator.model.extractor(alone=False).batch))
    rankings = progress((own for batch in batches for own in batch), "Shortlisting", len(protocol.queries))
    return _score(f"{index}, shortlist", protocol, opened.lat_lon, rankings, radius_m)


def score_rankings(
    references: Sources,
    queries: Sources,
    rankings: Mapping[str, Sequence[str]],
    *,
    radius_m: float = 25,
    subtask: str | None = None,
    options: SourceOptions | None = None,
) -> Scores:
    """Score each query's references, best first. An image is named by its id, its path or its file's name."""
    measures.check_radius(radius_m)
    held, asked = list(scan(references, options)), list(scan(queries, options))
    protocol, rows, lat_lon = _prepare(held, asked, subtask)
    reference_row, query_row = _namer(held, "reference"), _namer(asked, "query")
    given, numbers = (
        {asked[query_row(q)]: own for q, own in rankings.items()},
        {r: n for n, r in enumerate(rows)},
    )

    def ranking(query: Record, answerable: bool) -> list[int]:
        if query not in given and answerable:
            raise InputError(f"there is no ranking for the query {query.picture.label}")
        named = dict.fromkeys(map(reference_row, given.get(query, ())))
        return list(islice((numbers[row] for row in named if row in numbers), SHORTLIST_RANKS[-1]))

    ranked = map(
        ranking,
        protocol.queries,
        _answerable(protocol.queries, protocol.places(lat_lon), radius_m),
        strict=True,
    )
    return _score("rankings", protocol, lat_lon, ranked, radius_m)


def score_descriptors(
    references: Sources,
    queries: Sources,
    reference_vectors: Vectors,
    query_vectors: Vectors,
    *,
    radius_m: float = 25,
    subtask: str | None = None,
    options: SourceOptions | None = None,
) -> Scores:
    """Score global descriptors by exact cosine similarity. An image with several counts by its best pair."""
    measures.check_radius(radius_m)
    held, asked = list(scan(references, options)), list(scan(queries, options))
    protocol, rows, lat_lon = _prepare(held, asked, subtask)
    wanted = set(protocol.queries)
    theirs = _vectors(reference_vectors, held, rows, "reference")
    own = _vectors(query_vectors, asked, [row for row, item in enumerate(asked) if item in wanted], "query")
    if len(lengths := {vectors.shape[1] for vectors in theirs + own}) > 1:
        raise InputError(f"the descriptors have different lengths: {sorted(lengths)}")
    stacked, starts = np.concatenate(theirs), np.cumsum([0, *map(len, theirs[:-1])])

    def rankings(batch: list[Floats]) -> Iterator[list[int]]:
        by_window = np.maximum.reduceat(np.concatenate(batch) @ stacked.T, starts, axis=1)
        for similarity in np.maximum.reduceat(by_window, np.cumsum([0, *map(len, batch[:-1])])):
            yield np.argsort(-similarity, kind="stable")[: SHORTLIST_RANKS[-1]].tolist()

    ranked = (ranking for batch in batched(own, 64) for ranking in rankings(batch))
    return _score("descriptors", protocol, lat_lon, ranked, radius_m)


def _prepare(held: _Found, asked: _Found, subtask: str | None) -> tuple[Protocol, list[int], Floats]:
    """Return the protocol, and the rows and positions of the references that it admits."""
    records = {row: item for row, item in enumerate(held) if isinstance(item, Record)}
    if not records:
        raise InputError("the references hold no readable image with a position")
    protocol = choose_protocol(asked, {record.id for record in records.values()}, subtask)
    rows = [row for row, record in records.items() if protocol.admits(record)]
    return protocol, rows, np.array([(records[row].lat, records[row].lon) for row in rows])


def _namer(found: _Found, kind: str) -> Callable[[str], int]:
    """Return the function from an image's name to its row."""
    ids, rows = defaultdict(set), defaultdict(set)
    for row, item in enumerate(found):
        path = Path(item.picture.label if isinstance(item, Record) else item.path).absolute()
        for name in {path.stem, *(str(Path(*path.parts[first:])) for first in range(len(path.parts)))}:
            rows[name].add(row)
        if isinstance(item, Record):
            ids[item.id].add(row)

    def row_of(name: str) -> int:
        name = str(name)
        matches = ids.get(name) or rows.get(name) or rows.get(str(Path(name).absolute()), set())
        if len(matches) != 1:
            raise InputError(f"{name} names {'more than one' if matches else 'no'} {kind}")
        return min(matches)

    return row_of


def _vectors(given: Vectors, found: _Found, rows: Sequence[int], kind: str) -> list[Floats]:
    """Return the unit vectors, (windows, length), of the images in some rows."""
    if isinstance(given, Mapping):
        row_of = _namer(found, kind)
        by_row = {row_of(name): vectors for name, vectors in given.items()}
    else:
        by_row = dict(enumerate(np.atleast_1d(given)))
        if len(by_row) != len(found):
            raise InputError(f"there are {len(by_row):,} {kind} descriptors for {len(found):,} images")
    listed = []
    for row in rows:
        vectors = np.asarray(by_row.get(row, ()))
        if not (
            vectors.size
            and vectors.ndim in (1, 2)
            and vectors.dtype.kind in "fiu"
            and np.isfinite(vectors).all()
        ):
            item = found[row]
            name = item.picture.label if isinstance(item, Record) else item.path
            raise InputError(f"the {kind} {name} has no descriptor that is a vector of finite numbers")
        listed.append(unit(np.atleast_2d(vectors).astype(np.float32)))
    return listed


def _answerable(queries: Sequence[Record], places: Floats, radius_m: float) -> Mask:
    spots = to_xyz([query.lat for query in queries], [query.lon for query in queries])
    return np.asarray(KDTree(to_xyz(*places.T)).query(spots)[0] <= radius_m)


def _score(
    method: str, protocol: Protocol, lat_lon: Floats, rankings: Iterable[list[int] | None], radius_m: float
) -> Scores:
    truths, first_hits = [], []
    for truth, ranking in zip(protocol.queries, rankings, strict=True):
        if ranking is not None:
            apart_m = np.append(distance_m(truth.lat, truth.lon, *lat_lon[ranking].T), np.inf)
            truths.append(truth)
            first_hits.append(float(measures.first_hits(apart_m, radius_m)))
    if not truths:
        raise InputError("the queries hold no readable photo with a position")
    ranks, answerable = np.array(first_hits), _answerable(truths, protocol.places(lat_lon), radius_m)
    streets = measures.group_streets(*np.array([(truth.lat, truth.lon) for truth in truths]).T)
    return Scores(
        *(method, protocol.name, radius_m, len(truths), int((~answerable).sum())),
        skipped=protocol.skipped + len(protocol.queries) - len(truths),
        recall=measures.recall_curve(ranks[answerable], SHORTLIST_RANKS),
        recall_of_all=measures.recall_curve(ranks, SHORTLIST_RANKS),
        recall_at_1_interval=measures.street_interval(ranks[answerable] == 1, streets[answerable]),
        outcomes=list(zip(truths, answerable.tolist(), first_hits, strict=True)),
    )
