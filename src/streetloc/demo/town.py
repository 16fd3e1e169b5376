"""The town's plan: four streets around a block, each running on past the corners to a dead end."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streetloc.demo.buildings import DEPTH_M, terrace
from streetloc.demo.canvas import plain
from streetloc.demo.panels import Label, Panel, Site
from streetloc.demo.streets import FRONTAGE_M, KERB_M, Street, junction, pave

_DEAD_END_M = 32.0
_MIN_CIRCUIT_M = 180.0
_FIELDS_M = 4000.0


@dataclass(frozen=True, eq=False)
class Town:
    """All that stands still. `circuit` runs anticlockwise around the block, eastwards from the origin."""

    circuit: list[Street]
    dead_ends: list[Street]
    panels: list[Panel]

    @classmethod
    def from_seed(cls, seed: int, circuit_m: float = _MIN_CIRCUIT_M) -> Self:
        """Build a town whose circuit is at least `circuit_m` long."""
        rng = np.random.default_rng(seed)
        site = Site(np.zeros(3), np.array([1.0, 0.0, 0.0]))
        grass = plain((92, 116, 66))
        panels = [
            site.at(-_FIELDS_M, 0).slope(
                2 * _FIELDS_M, (-_FIELDS_M, -0.02), (_FIELDS_M, -0.02), grass, Label.VEGETATION
            )
        ]
        circuit, dead_ends = [], []
        for share in (0.28, 0.22, 0.28, 0.22):
            circuit.append(Street(site, share * max(circuit_m, _MIN_CIRCUIT_M)))
            dead_ends += [Street(site.at(0, 0, turn_deg), _DEAD_END_M) for turn_deg in (180, 270)]
            panels.append(junction(site))
            site = site.at(circuit[-1].length_m, 0, 90)
        for street in circuit:
            panels += _line(rng, street, street.length_m - _corner_m(street))
        for street in dead_ends:
            end_m, across_m = street.length_m - KERB_M, FRONTAGE_M + DEPTH_M
            panels += _line(rng, street, end_m) + terrace(
                rng, street.site.at(end_m, across_m, 270), 2 * across_m
            )
        return cls(circuit, dead_ends, panels)

    @property
    def streets(self) -> list[Street]:
        """Every street."""
        return self.circuit + self.dead_ends

    def along_circuit(self, distance_m: float) -> Site:
        """Return the spot on the centre line that lies so far around the circuit, facing onwards."""
        for street in self.circuit[:-1]:
            if distance_m < street.length_m:
                return street.site.at(distance_m, 0)
            distance_m -= street.length_m
        return self.circuit[-1].site.at(distance_m, 0)


def _corner_m(street: Street) -> float:
    """Return how far from a junction the terraces start. East-west ones take the corner plots."""
    return FRONTAGE_M if abs(street.site.along[0]) > 0.5 else FRONTAGE_M + DEPTH_M


def _line(rng: np.random.Generator, street: Street, end_m: float) -> list[Panel]:
    """Return a paved street with a terrace on each side, as far as `end_m`."""
    start_m = _corner_m(street)
    left, right = street.site.at(start_m, FRONTAGE_M), street.site.at(end_m, -FRONTAGE_M, 180)
    return pave(rng, street) + terrace(rng, left, end_m - start_m) + terrace(rng, right, end_m - start_m)
