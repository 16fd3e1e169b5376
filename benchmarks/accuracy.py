"""Build an index with default settings and measure it on real photos.

    python benchmarks/accuracy.py DATA WORK [--recipe NAME] [--by-street] [--cache FOLDER]

DATA holds references.csv and queries.csv. The index stays in WORK, and a second run reuses it. With
--by-street, figures are for the streets that tuning and calibration left aside.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from streets import Trial, read_records, split_streets, windows

import streetloc
from streetloc.evaluation.measures import calibration_error, group_streets, street_interval
from streetloc.geodesy import turn_deg


def report(name: str, trial: Trial, results: list) -> None:
    """Print recall, errors and confidence."""
    tags, errors = trial.tag_errors(results), trial.errors(results)
    answerable = trial.answerable()
    ranks = trial.ranks(results)
    streets = group_streets(*np.array([(query.lat, query.lon) for query in trial.queries]).T)
    turns = np.abs(
        turn_deg(
            *np.array(
                [
                    (q.heading_deg, a.estimate.pose.heading_deg)
                    for q, a in zip(trial.queries, results, strict=True)
                ],
                float,
            ).T
        )
    )
    chances, right = np.array([result.estimate.confidence.position for result in results]), errors <= 25
    located, same_street = (
        np.array([a.estimate.confidence.status == "located" for a in results]),
        errors <= 100,
    )
    radii = np.array([result.estimate.pose.error_radius_m for result in results])
    print(f"{name}: {len(results)} photos, {answerable.sum()} with a reference in range")
    print("  " + "  ".join(f"R@{n} {100 * np.mean(ranks <= n):.1f}" for n in (1, 5, 25)), end="  ")
    print("R@1 interval", street_interval(ranks == 1, streets[answerable]))
    print(f"  median error {np.median(errors[answerable]):.1f} m, best tag's", end=" ")
    print(
        f"{np.median([row[0] for row in tags]):.1f} m, heading {np.nanmedian(turns[answerable]):.1f} degrees"
    )
    print(f"  inside the error radius {np.mean((errors <= radii)[same_street]):.1%} of those within 100 m")
    print(
        f"  located {located.mean():.1%}, of which right {right[located].sum() / max(located.sum(), 1):.1%}",
        end=", ",
    )
    print(f"within 50 m {(errors[located] <= 50).sum() / max(located.sum(), 1):.1%}", end=", ")
    print(f"undone in {np.mean([bool(r.query.undone) for r in results]):.1%}", end=", ")
    print(f"mirroring in {np.mean(['mirroring' in r.query.undone for r in results]):.1%}", end=", ")
    print(f"calibration error {calibration_error(chances, right):.3f}", flush=True)


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--by-street", action="store_true")
    parser.add_argument("--cache", type=Path, help="a folder to keep features in")
    args = parser.parse_args()

    index = args.work / args.recipe
    roads = next(args.data.glob("*.osm.pbf"), None)
    built = streetloc.build(
        index,
        args.data / "references.csv",
        roads=roads,
        recipe=args.recipe,
        device=args.device,
        feature_cache=args.cache,
    )
    print(
        f"{built.total_images} images, {built.total_views} views, "
        f"{streetloc.info(index).shard_bytes / built.total_views:.0f} bytes a view"
    )
    locator = streetloc.Locator(index, device=args.device)
    queries = read_records(args.data / "queries.csv")
    trial = Trial(locator, split_streets(queries)[1] if args.by_street else queries, args.cache)
    report("With --quick", trial, trial.search(quick=True))
    alone = trial.search()
    report("One photo", trial, alone)
    if args.by_street:
        middles, joined = windows(trial, alone)
        report("The middle of five together", replace(trial, queries=middles), joined)


if __name__ == "__main__":
    main()
