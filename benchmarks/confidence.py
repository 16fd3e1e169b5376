"""Measure how far `located` can be trusted, and fit the confidence that a recipe ships with.

    python benchmarks/confidence.py LONDON CAMBRIDGE CAMPUS GARDENS --work WORK \
        --other-town CAMVID/test/images --panoramas CAP_FERRET [--recipe NAME --views N] [--write [--start NAME]]

Each of the four sets holds references.csv and queries.csv. Indexes, features and answers are kept in WORK, so
a second run only repeats the arithmetic. With --views, each set is cut down to districts of about so many
views, and only the worst cells of the table are measured. --write replaces the recipe's shipped fit.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from junk import junk_records
from streets import positions, read_records, split_streets, write_table

import streetloc
from streetloc.evaluation.calibrate import precision
from streetloc.evaluation.cases import WRONG_BEYOND_M, Case, gather_cases, to_case
from streetloc.evaluation.logistic import fit_weights
from streetloc.evaluation.measures import group_streets
from streetloc.geodesy import distance_m
from streetloc.index_build.index import Index, read_index
from streetloc.pipeline.extract import Query, QueryModel, extract
from streetloc.pipeline.locate import Scope, locate
from streetloc.pipeline.search import search
from streetloc.preprocessing.views import count_views
from streetloc.query.calibration import SHIPPED
from streetloc.query.confidence import MAX_LEAD, PASSES, PLACE_FACTORS, POSITION_FACTOR, Weights, confidence
from streetloc.sources.decode import open_picture
from streetloc.sources.photos import list_photos
from streetloc.sources.record import Record
from streetloc.workers import ordered_map

SETS = ("london", "cambridge", "campus", "gardens")
SIZES = (1, 3, 10, 30, 100, 1000, None)
RADII_M = (None, 15, 50, 300)
ELSEWHERE_M = 300
# A starting point that the data soon outweighs.
_FACTORS = {name: {"bias": 2.0} for name in PLACE_FACTORS | POSITION_FACTOR}
START = dict.fromkeys(PASSES, _FACTORS | {"scene": {"bias": 14, "variety": 4}})
STIFFNESS = 0.05


def draw(records: Sequence[Record], count: int, seed: int = 0) -> list[Record]:
    """Return a seeded draw."""
    return [records[n] for n in np.random.default_rng(seed).permutation(len(records))[:count]]


def apart_m(these: Sequence[Record], those: Sequence[Record]) -> np.ndarray:
    """Return the distance from each of some records to the nearest of the others."""
    return np.linalg.norm(positions(these)[:, None] - positions(those), axis=2).min(1)


def within(records: Sequence[Record], those: Sequence[Record], low_m: float, high_m: float) -> list[Record]:
    """Return the records whose nearest of `those` is in a range of distances."""
    return [record for record, m in zip(records, apart_m(records, those), strict=True) if low_m <= m < high_m]


def around(references: Sequence[Record], centre: Record, count: int | None) -> list[Record]:
    """Return the references nearest to a photo."""
    return [references[n] for n in np.argsort(apart_m(references, [centre]), kind="stable")[:count]]


def districts(references: Sequence[Record], queries: Sequence[Record], views: int) -> list[Record]:
    """Return the references around random queries, until they have so many views."""
    chosen: dict[Record, None] = {}
    for centre in draw(queries, len(queries)):
        if sum(count_views(record.picture) for record in chosen) < views:
            chosen |= dict.fromkeys(within(references, [centre], 0, 45))
    return list(chosen)


class Bench:
    """One recipe's indexes and answers."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.folder, self.model = args, args.work / Path(args.recipe).stem, None
        self.cache = args.work / "features"
        self.references, self.queries = {}, {}
        for name, data in zip(SETS, args.sets, strict=True):
            self.references[name] = read_records(data / "references.csv")
            self.queries[name] = read_records(data / "queries.csv")
        self.tuning, self.queries["london"] = split_streets(self.queries["london"])
        for name in SETS if args.views else ():
            asked = self.queries[name] + (self.tuning if name == "london" else [])
            self.references[name] = districts(self.references[name], asked, args.views)
            self.queries[name] = draw(
                within(self.queries[name], self.references[name], 0, 25), args.views // 4
            )
        if args.views:
            self.tuning = draw(within(self.tuning, self.references["london"], 0, 25), args.views // 4)

    def index(self, name: str, references: Sequence[Record], base: Index | None = None) -> Index:
        """Build an index, or add to a copy of `base`."""
        folder = self.folder / name
        if not (folder / "manifest.json").exists():
            if base:
                shutil.copytree(base.folder, folder)
            table = write_table(self.folder / f"{name}.csv", references)
            streetloc.build(
                folder, table, recipe=None if base else self.args.recipe, feature_cache=self.cache
            )
        return read_index(folder)

    def cases(
        self,
        name: str,
        index: Callable[[], Index],
        photos: Sequence[Record],
        ask: Callable[[Index, Query, tuple[float, float], int], list[Case]] | None = None,
    ) -> list[Case]:
        """Return the cases that `ask` makes of each photo; by default, one plain search."""
        file = self.folder / f"{name}.json"
        if not file.exists():
            opened = index()
            self.model = self.model or QueryModel(opened, "cpu", self.cache)

            def work(number: int) -> list[Case]:
                [query] = extract(opened, self.model, [photos[number].picture])
                truth = photos[number].lat, photos[number].lon
                if ask:
                    return ask(opened, query, truth, number)
                return [to_case("few", locate(opened, query, opened.recipe.verify), truth)]

            found = [asdict(case) for own in ordered_map(work, range(len(photos))) for case in own]
            file.write_text(json.dumps(found))
        return json.loads(
            file.read_text(), object_hook=lambda found: Case(**found) if "kind" in found else found
        )

    def whole(self, name: str) -> Index:
        """Return a set's own index."""
        return self.index(name, self.references[name])

    def fitting_cases(self, name: str) -> list[Case]:
        """Return a set's answers in its whole index, and in small ones that are fitted to their few images."""
        queries = self.tuning if name == "london" else self.queries[name]
        cases = self.cases(f"{name}-fit", lambda: self.whole(name), queries, gather_cases)
        for size in (10,) if self.args.views else (1, 3, 10, 30):
            few = around(self.references[name], draw(queries, 1, size)[0], size)
            photos = draw(within(queries, few, 0, 25), 40) + draw(within(queries, few, 120, np.inf), 40)
            cases += self.cases(
                f"{name}-fit-{size}", lambda f=few: self.index(f"{name}-fit-{len(f)}", f), photos
            )
        return cases

    def junk_cases(self) -> list[Case]:
        """Return the answers for junk among junk references, alone and in London."""
        junk, asked = (junk_records(self.args.work / "junk", seeds) for seeds in (range(2), range(2, 7)))
        cases = self.cases("junk-fit", lambda: self.index("junk-fit", junk), asked)
        return cases + self.cases(
            "junk-fit-whole", lambda: self.index("junk-fit-whole", junk, self.whole("london")), asked
        )

    def strangers(self, size: int | None) -> dict[str, list[Case]]:
        """Return the answers of each kind of photo from elsewhere, in a London index with junk references."""
        real = around(self.references["london"], draw(self.queries["london"], 1, 1 + (size or 0))[0], size)
        junk, count = (
            junk_records(self.args.work / "junk", range(7, 8)),
            min((self.args.views or 600) // 3, 200),
        )
        town = [Record("", "", open_picture(Path(p)), 0, 0) for p in list_photos([self.args.other_town])]
        panoramas = draw(read_records(self.args.panoramas), count // 3) + draw(
            self.references["cambridge"], count // 6
        )
        kinds = {
            "flat": draw(self.queries["london"], count),
            "other town": draw(town, count * 3 // 5) if self.args.views else town,
            "panoramic": panoramas[:: 5 if self.args.views else 1],
            "junk": junk_records(self.args.work / "junk", range(8, 8 + count // 16))
            + junk_records(self.args.work / "junk", range(30, 30 + count // 200), panoramas=True),
        }

        def index(kind: str) -> Index:
            plain = self.index(f"london-{size}", real) if size else self.whole("london")
            return self.index(f"london-{size}-junk", junk, plain) if kind == "junk" else plain

        def ask(
            radii_m: Sequence[int | None], index: Index, query: Query, truth: tuple[float, float], number: int
        ) -> list[Case]:
            away, views = distance_m(*truth, *index.lat_lon.T), index.picture_of_view
            cases, results = [], {}
            for radius_m in radii_m:
                if not len(centres := index.lat_lon[away > ELSEWHERE_M + (radius_m or 0)]):
                    continue
                centre = np.random.default_rng(number).choice(centres)
                area = (distance_m(*centre, *index.lat_lon.T) <= (radius_m or np.inf))[views]
                # With an area, every second photo keeps its own street in the index.
                searched = (away > (-1 if radius_m and number % 2 else ELSEWHERE_M))[views]
                key = area.tobytes(), searched.tobytes()  # In a small index, many areas hold the same images.
                if key not in results:
                    scope = Scope(None if area.all() else area, searched)
                    results[key] = search(index, self.model, query, index.recipe.verify, scope)
                cases.append(to_case(str(radius_m), results[key], truth))
            return cases

        return {
            kind: self.cases(
                f"london-{size}-{kind}",
                partial(index, kind),
                photos,
                partial(ask, RADII_M[:1] if self.args.views or kind == "other town" else RADII_M),
            )
            for kind, photos in kinds.items()
        }

    def single_streets(self) -> list[Case]:
        """Return the answers of London's held-aside streets, each in an index of itself alone."""
        queries, cases = self.queries["london"], []
        streets = group_streets(*np.array([(query.lat, query.lon) for query in queries]).T)
        for street in np.flatnonzero(np.bincount(streets) >= 10):
            photos = [queries[n] for n in np.flatnonzero(streets == street)]
            if not (own := within(self.references["london"], photos, 0, 50)):
                continue
            cases += self.cases(
                f"street-{street}", lambda s=street, o=own: self.index(f"street-{s}", o), photos
            )
        return cases


def unrivalled(cases: Sequence[Case]) -> list[Case]:
    """Return the wrong answers as if nothing else had been indexed, so that the match alone must refuse them."""
    leads = dict.fromkeys(("evidence_lead", "retrieval_lead"), MAX_LEAD)
    wrong = (case for case in cases if case.features and case.error_m > WRONG_BEYOND_M)
    return [Case("few", {**case.features, **leads}, case.error_m) for case in wrong]


def share(cases: Sequence[Case], weights: Weights, status: str) -> float:
    """Return the percentage of answers with a status."""
    return 100 * float(np.mean([confidence(case.features, weights).status == status for case in cases]))


def describe(cases: Sequence[Case], weights: Weights) -> str:
    """Return the precision of some answers, on one line."""
    found = precision(cases, [confidence(case.features, weights) for case in cases])
    figures = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in asdict(found).items())
    return f"{sum(case.kind == 'whole' for case in cases)} photos: {figures}"


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs=4)
    parser.add_argument("--work", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--other-town", required=True, help="a folder of flat photos")
    parser.add_argument("--panoramas", type=Path, required=True, help="a folder of tagged panoramas")
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--views", type=int)
    parser.add_argument(
        "--start", help="a recipe with like features, whose fit decides what few cases leave open"
    )
    parser.add_argument(
        "--luck", type=float, default=0, help="the chance that a wrong match is at the right place"
    )
    parser.add_argument(
        "--unrivalled", action="store_true", help="for features whose strength tells little in a small index"
    )
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()

    bench, file = Bench(args), SHIPPED / f"{Path(args.recipe).stem}.json"
    fitting = {name: bench.fitting_cases(name) for name in SETS} | {"junk": bench.junk_cases()}
    if args.write:
        prior = (
            (json.loads((SHIPPED / f"{args.start}.json").read_text()), 1)
            if args.start
            else (START, STIFFNESS)
        )
        cases = [case for cases in fitting.values() for case in cases]
        weights = fit_weights(cases + (unrivalled(cases) if args.unrivalled else []), *prior, args.luck)
        file.write_text(json.dumps(weights, indent=1) + "\n")
    weights = json.loads(file.read_text())
    held_aside = bench.cases("london", lambda: bench.whole("london"), bench.queries["london"], gather_cases)
    print("London's held-aside streets, by the shipped fit:", describe(held_aside, weights))
    for name in () if args.views else SETS:
        others = [case for other, cases in fitting.items() if other != name for case in cases]
        own = held_aside if name == "london" else fitting[name]
        print(
            f"{name}, left out of the fit:", describe(own, fit_weights(others, START, STIFFNESS)), flush=True
        )
    if not args.views:
        streets = [replace(case, kind="whole") for case in bench.single_streets()]
        print("Each street in an index of its own:", describe(streets, weights))
    print("\nPercent located of photos from elsewhere, with no area and then one of 15, 50 and 300 m")
    for size in (10, None) if args.views else SIZES:
        found = bench.strangers(size)
        cells = []
        for kind, cases in found.items():
            by_area = [own for r in RADII_M if (own := [case for case in cases if case.kind == str(r)])]
            cells.append(
                f"{kind} ({len(by_area[0])}) "
                + " ".join(f"{share(c, weights, 'located'):.1f}" for c in by_area)
            )
        unmatched = share([case for case in found["other town"] if case.kind == "None"], weights, "no_match")
        print(
            f"{size or 'all':>4} images:",
            " | ".join(cells),
            f"| other town no_match {unmatched:.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
