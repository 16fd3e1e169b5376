"""Queries by street, and searching for them.

Every second street, by number of photos, is for tuning and calibration. The others give reported figures.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetloc.arrays import Floats, Mask
from streetloc.evaluation.measures import first_hits, group_streets
from streetloc.geodesy import distance_m, to_xyz
from streetloc.pipeline.extract import QueryModel
from streetloc.pipeline.locate import Result, join
from streetloc.pipeline.locator import Locator
from streetloc.pipeline.search import Request, search_all
from streetloc.sources.record import Record
from streetloc.sources.scan import scan
from streetloc.workers import ordered_map


def read_records(table: Path) -> list[Record]:
    """Return a table's readable images."""
    return [item for item in scan(table.resolve()) if isinstance(item, Record)]


def positions(records: Sequence[Record]) -> Floats:
    """Return Earth-centred coordinates in metres."""
    return to_xyz(*np.array([(record.lat, record.lon) for record in records]).T)


def split_streets(queries: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Return the tuning queries and the held-aside ones."""
    streets = group_streets(*np.array([(query.lat, query.lon) for query in queries]).T)
    _, first_rows, sizes = np.unique(streets, return_index=True, return_counts=True)
    tuning = np.isin(streets, np.lexsort((first_rows, -sizes))[1::2])
    return [queries[n] for n in np.flatnonzero(tuning)], [queries[n] for n in np.flatnonzero(~tuning)]


def held_aside(data: Path) -> list[Record]:
    """Return the queries of `data` that reported figures come from."""
    return split_streets(read_records(data / "queries.csv"))[1]


def write_table(path: Path, records: Sequence[Record]) -> Path:
    """Write records as a table that `build` and `evaluate` read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [(record.picture.path, record.lat, record.lon, record.heading_deg) for record in records]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "lat", "lon", "heading"), *rows])
    return path


@dataclass
class Trial:
    """Queries and the index to search them in. Their features may be kept in a `cache` folder."""

    locator: Locator
    queries: Sequence[Record]
    cache: Path | None = None

    @cached_property
    def model(self) -> QueryModel:
        """The network, behind the cache."""
        return QueryModel(self.locator.index, self.locator.device, self.cache)

    def search(self, *, quick: bool = False) -> list[Result]:
        """Locate the queries."""
        photos = [query.picture for query in self.queries]
        results = search_all(self.locator.index, self.model, photos, Request(quick=quick))
        return [replace(result, query=replace(result.query, features={})) for result in results]

    def ranks(self, results: Sequence[Result]) -> Floats:
        """Return the rank of the first right candidate, for the queries that have a reference in range."""
        rows = self.tag_errors(results)
        return np.array([first_hits(np.append(row, np.inf), 25) for row in rows])[self.answerable()]

    def answerable(self) -> Mask:
        """Say which queries have a reference within 25 m."""
        return KDTree(to_xyz(*self.locator.index.lat_lon.T)).query(self.places())[0] <= 25

    def places(self) -> Floats:
        """Return the queries' true positions."""
        return positions(self.queries)

    def errors(self, results: Sequence[Result]) -> Floats:
        """Return how far each estimate is from the truth."""
        return np.linalg.norm(
            to_xyz(*np.array([(a.estimate.pose.lat, a.estimate.pose.lon) for a in results]).T)
            - self.places(),
            axis=1,
        )

    def tag_errors(self, results: Sequence[Result]) -> list[Floats]:
        """Return how far each query's candidates are from it."""
        lat_lon = self.locator.index.lat_lon
        return [
            distance_m(q.lat, q.lon, *lat_lon[[r.picture for r in a.ranking]].T)
            for q, a in zip(self.queries, results, strict=True)
        ]


def windows(trial: Trial, results: Sequence[Result]) -> tuple[list[Record], list[Result]]:
    """Join each five consecutive rows that are steps of under 50 m; return the middle queries and answers."""
    steps = np.linalg.norm(np.diff(trial.places(), axis=0), axis=1)
    middles = [n for n in range(2, len(results) - 2) if steps[n - 2 : n + 2].max() < 50]
    joined = ordered_map(lambda n: join(trial.locator.index, results[n - 2 : n + 3])[2], middles)
    return [trial.queries[n] for n in middles], list(joined)
