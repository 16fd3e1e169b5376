"""Fit a recipe's `calibration` and `together_calibration`, and print them as TOML.

    python benchmarks/calibrate.py LONDON INDEX [--panoramas DATA INDEX] [--every N]

Only London's tuning streets are used. Each photo is searched in the whole index, in a random part of it
that holds its street, and without its street.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from streets import Trial, read_records, split_streets, windows, without_street

import streetloc
from streetloc.arrays import Floats, Mask
from streetloc.geodesy import to_xyz
from streetloc.query.confidence import RIGHT_WITHIN_M, signs

# How much each condition counts, beside 1 for the whole index.
_PART_WEIGHT = 0.3
_ABSENT_WEIGHT = 0.3


def rows(trial: Trial, attempts: list, weight: float) -> Floats:
    """Return each attempt's signs, whether it was right, and `weight`."""
    measured = [signs(attempt.ranking, trial.locator.index.lat_lon, attempt.pose) for attempt in attempts]
    return np.column_stack(
        [measured, trial.errors(attempts) <= RIGHT_WITHIN_M, np.full(len(attempts), weight)]
    )


def neighbourhood(trial: Trial, number: int) -> Mask:
    """Return the 20 to 1,000 views nearest to the query, or half of the time to some other place."""
    index, random = trial.locator.index, np.random.default_rng(number)
    places = to_xyz(*index.lat_lon.T)[index.picture_of_view]
    centre = trial.places()[number] if number % 2 else random.choice(places)
    return trial.views_nearest(centre, int(20 * 50 ** random.random()))


def gather(trial: Trial, *, walks: bool) -> tuple[list[Floats], list[Floats]]:
    """Return the rows for single photos and for five together."""
    whole = trial.search()
    places, index = trial.places(), trial.locator.index
    references = to_xyz(*index.lat_lon.T)[index.picture_of_view]
    absent = trial.search(
        without_street(trial) if walks else lambda n: np.linalg.norm(references - places[n], axis=1) > 100
    )
    single = [rows(trial, whole, 1), rows(trial, absent, _ABSENT_WEIGHT)]
    single.append(rows(trial, trial.search(lambda n: neighbourhood(trial, n)), _PART_WEIGHT))
    together = []
    for attempts, weight in ((whole, 1), (absent, _ABSENT_WEIGHT)) if walks else ():
        middles, joined = windows(trial, attempts)
        together.append(rows(replace(trial, queries=middles), joined, weight))
    return single, together


def fit(tables: list[Floats]) -> list[float]:
    """Return the weights of a logistic regression."""
    table = np.concatenate(tables)
    model = LogisticRegression(C=3, max_iter=2000).fit(table[:, 1:-2], table[:, -2], table[:, -1])
    return np.round([*model.intercept_, *model.coef_[0]], 3).tolist()


def main() -> None:
    """Run the fit."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("london", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument(
        "--panoramas", type=Path, nargs=2, help="a second data set, for tuning only, and its index"
    )
    parser.add_argument("--every", type=int, default=1, help="use one photo in so many")
    args = parser.parse_args()

    tuning = split_streets(read_records(args.london / "queries.csv"))[0]
    single, together = gather(Trial(streetloc.Locator(args.index), tuning[:: args.every]), walks=True)
    if args.panoramas:
        data, index = args.panoramas
        single += gather(Trial(streetloc.Locator(index), read_records(data / "queries.csv")), walks=False)[0]
    print(f"calibration = {fit(single)}\ntogether_calibration = {fit(together)}")


if __name__ == "__main__":
    main()
