"""Verdicts, districts, and the cost of the commands around `locate`.

    python benchmarks/tasks.py verdicts DATA WORK [--photos 150]
    python benchmarks/tasks.py districts DATA WORK [--photos 400]
    python benchmarks/tasks.py cost DATA WORK [--photos 10]

DATA holds references.csv and queries.csv. The photos are a seeded draw from the held-aside streets.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from streets import Trial, held_aside, read_records, write_table

import streetloc
from streetloc.geodesy import distance_m
from streetloc.pipeline.search import Request, search_all
from streetloc.sources.record import Record
from streetloc.tasks.claims import make_claim
from streetloc.tasks.findings import examine

FALSE_BEYOND_M = 150
# A child's peak memory starts at its parent's, so a small process in between starts each command.
LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB" if not status else "failed")
"""


def draw(data: Path, count: int) -> list[Record]:
    """Return a seeded draw of the held-aside queries."""
    queries = held_aside(data)
    return [queries[n] for n in np.random.default_rng(0).permutation(len(queries))[:count]]


def verdicts(args: argparse.Namespace, index: Path) -> None:
    """Claim each photo's own tag, and three false places that the index covers."""
    locator, random, request = streetloc.Locator(index), np.random.default_rng(0), Request()
    opened, queries, counts = locator.index, draw(args.data, args.photos or 150), defaultdict(Counter)
    results = search_all(opened, locator.model, [query.picture for query in queries], request)
    for query, result in zip(queries, results, strict=True):
        apart_m = distance_m(query.lat, query.lon, *opened.lat_lon.T)
        far = np.flatnonzero(apart_m > FALSE_BEYOND_M)
        alike = [ranked.picture for ranked in result.overall if apart_m[ranked.picture] > FALSE_BEYOND_M]
        places = {
            "true": (query.lat, query.lon),
            "false, anywhere": opened.lat_lon[random.choice(far)],
            "false, the nearest": opened.lat_lon[far[apart_m[far].argmin()]],
            "false, the most alike": opened.lat_lon[[*alike, far[0]][0]],
        }
        for kind, place in places.items():
            answer = examine(opened, result, request, make_claim(opened, tuple(place))).answer
            counts["located" if answer.status == "located" else "others", kind][answer.verdict] += 1
    for key, own in sorted(counts.items()):
        print(*key, own.total(), dict(own), sep=" | ")


def districts(args: argparse.Namespace, index: Path) -> None:
    """Compare the index with its western and eastern halves, each fitted by itself."""
    references = sorted(read_records(args.data / "references.csv"), key=lambda record: record.lon)
    middle, queries = len(references) // 2, draw(args.data, args.photos or 400)
    for name, half in ("west", references[:middle]), ("east", references[middle:]):
        table = write_table(args.work / f"{name}.csv", half)
        streetloc.build(args.work / "districts" / name, table, feature_cache=args.cache)
    for folder in index, args.work / "districts":
        trial, started = Trial(streetloc.Locator(folder), queries, args.cache), time.process_time()
        results = trial.search()
        ms, ranks = 1000 * (time.process_time() - started) / len(queries), trial.ranks(results)
        located = np.array([result.estimate.confidence.status == "located" for result in results])
        print(
            f"{folder.name}: {len(ranks)} answerable, "
            f"R@1 {np.mean(ranks <= 1):.1%}, R@5 {np.mean(ranks <= 5):.1%}, "
            f"located {located.mean():.1%}, right {np.mean(trial.errors(results)[located] <= 25):.1%}, {ms:.0f} ms"
        )


def cost(args: argparse.Namespace, index: Path) -> None:
    """Run each command in a fresh process, on a usual input and on one ten times as large."""
    references = read_records(args.data / "references.csv")
    for share in 1, 10:
        queries, held = draw(args.data, share * (args.photos or 10)), references[:: 10 // share]
        with TemporaryDirectory(dir=args.work) as scratch:
            folder, photos = Path(scratch), [shutil.copy(query.picture.path, scratch) for query in queries]
            tables = write_table(folder / "r.csv", held), write_table(folder / "q.csv", queries)
            for name, rows in ("r", held), ("q", queries):
                np.save(folder / name, np.random.default_rng(0).random((len(rows), 4096), np.float32))
            own = index if share == 10 else args.work / "tenth"
            if share == 1:
                streetloc.build(own, tables[0], feature_cache=args.cache)
            claim = ["--at", f"{queries[0].lat},{queries[0].lon}"]
            commands = {
                "locate": ["locate", index, *photos],
                "verify": ["verify", index, *photos, *claim],
                "verify --report": ["verify", index, *photos, *claim, "--report", folder / "report.html"],
                "geotag --write --out": ["geotag", index, *photos, "--write", "--out", folder / "tagged"],
                "describe --local": ["describe", index, *photos, "--local", "--out", folder / "d.npz"],
                "evaluate --shortlist": ["evaluate", index, tables[1], "--shortlist"],
                "score": ["score", *tables, "--descriptors", folder / "r.npy", folder / "q.npy"],
                "share": ["share", own, folder / "copy"],
                "check": ["check", folder / "copy"],
                "relink": ["relink", folder / "copy", os.path.commonpath(r.picture.path for r in held)],
            }
            print(f"{len(queries)} photos, {len(held)} references")
            for name, words in commands.items():
                print(f"  {name}: ", end="", flush=True)
                command = [
                    sys.executable,
                    "-c",
                    LAUNCHER,
                    sys.executable,
                    "-m",
                    "streetloc",
                    *map(str, words),
                ]
                subprocess.run(command, check=True)


def main() -> None:
    """Run one benchmark."""
    benchmarks = {"verdicts": verdicts, "districts": districts, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int)
    parser.add_argument("--cache", type=Path, help="a folder to keep features in")
    args = parser.parse_args()
    index, roads = args.work / "default", next(args.data.glob("*.osm.pbf"), None)
    streetloc.build(index, args.data / "references.csv", roads=roads, feature_cache=args.cache)
    benchmarks[args.benchmark](args, index)


if __name__ == "__main__":
    main()
