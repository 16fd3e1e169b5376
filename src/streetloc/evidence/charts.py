"""The report's charts, each as an address that holds the picture."""

from collections.abc import Mapping

import numpy as np
from matplotlib.collections import LineCollection

from streetloc.arrays import Floats
from streetloc.evaluation.report import Evaluation
from streetloc.evidence.figures import drawing, encode
from streetloc.evidence.views import data_url
from streetloc.geodesy import east_north_axes, to_xyz

_RIGHT, _WRONG, _OUTSIDE = "#1f77b4", "#d9480f", "#7a7a7a"


def curves(series: Mapping[str, Mapping[int, float]], x_label: str, y_label: str) -> str:
    """Draw one line of percentages for each name."""
    with drawing(5.6, 3.9) as figure:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        for name, points in series.items():
            axes.plot(list(points), list(points.values()), marker="o", markersize=3, label=name)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, 102))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend()
        return data_url("image/svg+xml", encode(figure, "svg"))


def error_map(result: Evaluation, references: Floats) -> str:
    """Draw each query where it was taken, over the references' latitudes and longitudes, (n, 2)."""
    outcomes = result.outcomes
    origin = outcomes[0].truth.lat, outcomes[0].truth.lon

    def metres(lat_lon: Floats) -> Floats:
        return np.asarray((to_xyz(*lat_lon.T) - to_xyz(*origin)) @ east_north_axes(*origin).T)

    truths = metres(np.array([(o.truth.lat, o.truth.lon) for o in outcomes]))
    answers = metres(np.array([(o.location.lat, o.location.lon) for o in outcomes], float))
    right = np.array([o.error_m <= result.radius_m for o in outcomes])
    answerable = np.array([o.answerable for o in outcomes])
    kinds = (
        (right, _RIGHT, "o", f"within {result.radius_m:g} m"),
        (~right & answerable, _WRONG, "x", "wrong"),
        (~right & ~answerable, _OUTSIDE, "+", "no reference in range"),
    )
    with drawing(9, 6) as figure:
        figure.set(dpi=150, layout_engine="constrained")
        axes = figure.subplots()
        axes.plot(*metres(references).T, ".", color="#cfd4da", markersize=4, label="references", zorder=0)
        lines = list(np.stack([truths, answers], axis=1)[~right & ~np.isnan(answers[:, 0])])
        axes.add_collection(LineCollection(lines, colors=_WRONG, linewidths=0.6, alpha=0.45))
        for chosen, colour, marker, name in kinds:
            label = f"{name} ({chosen.sum():,})"
            axes.plot(*truths[chosen].T, marker, color=colour, markersize=4, label=label)
        axes.set(xlabel=f"Metres east of {origin[0]:.5f}, {origin[1]:.5f}", ylabel="Metres north")
        axes.set_aspect("equal", adjustable="datalim")
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
        # As vectors, a city's references would take tens of megabytes.
        return data_url("image/png", encode(figure, "png"))
