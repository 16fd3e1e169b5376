"""The street at a position, and the positions on a street, from an index's own road file."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from streetloc.areas import Area, Circle
from streetloc.arrays import Floats, Ints, Mask
from streetloc.errors import InputError
from streetloc.geodesy import distance_m, to_xyz
from streetloc.index_build.files import read_arrays
from streetloc.index_build.index import Index
from streetloc.preprocessing.roads import Roads

NO_NAMES = "this index has no street names; add them with `streetloc build INDEX SOURCE... --roads FILE`"
_REACH_M = 30
# A photo is more often taken on the street above a tunnel than in it.
_TUNNEL_PENALTY_M = 15
_SHORT_FORMS = {
    "avenue": "av", "ave": "av", "boulevard": "bd", "blvd": "bd", "court": "ct", "drive": "dr", "lane": "ln",
    "place": "pl", "road": "rd", "saint": "st", "square": "sq", "street": "st", "strasse": "str",
    "north": "n", "south": "s", "east": "e", "west": "w",
}  # fmt: skip


class Streets:
    """The roads of some road files. `names[i]` is road i's, or empty; semicolons part several."""

    def __init__(self, files: Sequence[Roads]) -> None:
        self.names = [name for roads in files for name in roads.name_list()]
        self._named = np.array(list(map(bool, self.names)), bool)
        self._level = np.concatenate([np.zeros(0), *(roads.level for roads in files)])
        self.offsets = np.cumsum(np.concatenate([[0], *(np.diff(roads.offsets) for roads in files)]))
        self.lat_lon = np.concatenate([np.zeros((0, 2)), *(np.stack([r.lat, r.lon], 1) for r in files)])

    @property
    def has_names(self) -> bool:
        """Whether any road has a name."""
        return bool(self._named.any())

    def name_at(self, lat: float, lon: float) -> str | None:
        """Return the name of the nearest named road, if one is within 30 m."""
        if not self.has_names:
            return None
        point, roads = to_xyz(lat, lon)[None], self.around(lat, lon, _REACH_M)
        gaps = [
            (gap_m + _TUNNEL_PENALTY_M * (self._level[road] < 0), self.names[road])
            for road in roads[self._named[roads]]
            if (gap_m := self._gaps_m(point, road)[0]) <= _REACH_M
        ]
        return min(gaps)[1].replace(";", " / ") if gaps else None

    def around(self, lat: float, lon: float, reach_m: float) -> Ints:
        """Return the roads whose bounding boxes come within reach of a position."""
        (low, high), point = self._boxes, to_xyz(lat, lon)
        near = np.flatnonzero((low[1] <= point[1] + reach_m) & (high[1] >= point[1] - reach_m))
        inside = (point + reach_m >= low[:, near].T) & (point - reach_m <= high[:, near].T)
        return np.asarray(near[inside.all(1)])

    def line(self, road: int) -> Floats:
        """Return a road's latitudes and longitudes, (n, 2)."""
        return self.lat_lon[self.offsets[road] : self.offsets[road + 1]]

    def find(self, name: str) -> tuple[str, list[int]]:
        """Return a name as the road file spells it, and its roads. Case, accents and short forms may differ."""
        if not self.has_names:
            raise InputError(f"cannot look up {name}: {NO_NAMES}")
        if found := self._by_key.get(_key(name)):
            return found
        hint = f"; did you mean {' or '.join(like)}?" if (like := self.suggest(name, 3)) else ""
        raise InputError(f"the index's road file has no street called {name}{hint}")

    def suggest(self, text: str, count: int) -> list[str]:
        """Return the names that hold `text`, those that start with it first; or else names like it."""
        key = _key(text)
        keys = [k for k, (name, _) in self._by_key.items() if key in k or text.casefold() in name.casefold()]
        keys.sort(key=lambda k: (not k.startswith(key), k))
        keys = keys[:count] or difflib.get_close_matches(key, self._by_key, count, 0.7)
        return [self._by_key[k][0] for k in keys]

    def distances_m(self, name: str, lat_lon: Floats, reach_m: float = np.inf) -> Floats:
        """Return each position's distance from a street. Those beyond `reach_m` may be given as infinite."""
        roads, (low, high), points = self.find(name)[1], self._boxes, to_xyz(*lat_lon.T)

        def in_box(numbers: Ints, chosen: list[int]) -> Ints:
            inside = points[numbers] >= low[:, chosen].min(1) - reach_m
            inside &= points[numbers] <= high[:, chosen].max(1) + reach_m
            return np.asarray(numbers[inside.all(1)])

        gaps_m, near = np.full(len(points), np.inf), in_box(np.arange(len(points)), roads)
        for road in roads:
            own = in_box(near, [road])
            gaps_m[own] = np.minimum(gaps_m[own], self._gaps_m(points[own], road))
        return gaps_m

    def _gaps_m(self, points: Floats, road: int) -> Floats:
        vertices, gaps_m = to_xyz(*self.line(road).T), np.empty(len(points))
        spans, step = np.diff(vertices, axis=0), 100_000 // len(vertices) + 1
        for first in range(0, len(points), step):
            offsets = points[first : first + step, None] - vertices[:-1]
            along = (np.vecdot(offsets, spans) / np.maximum(np.vecdot(spans, spans), 1e-12)).clip(0, 1)
            gaps_m[first : first + step] = np.linalg.norm(offsets - along[..., None] * spans, axis=2).min(1)
        return gaps_m

    @cached_property
    def _boxes(self) -> tuple[Floats, Floats]:
        """The lowest and highest Earth-centred coordinates of each road, (3, roads)."""
        vertices, starts = to_xyz(*self.lat_lon.T), self.offsets[:-1]
        return np.minimum.reduceat(vertices, starts).T.copy(), np.maximum.reduceat(vertices, starts).T.copy()

    @cached_property
    def _by_key(self) -> dict[str, tuple[str, list[int]]]:
        by_name, by_key = defaultdict(list), dict[str, tuple[str, list[int]]]()
        for road in np.flatnonzero(self._named).tolist():
            for name in {self.names[road].replace(";", " / "), *self.names[road].split(";")}:
                by_name[name.strip()].append(road)
        for name, roads in by_name.items():
            by_key.setdefault(_key(name), (name, []))[1].extend(roads)
        return by_key


_LOADED: WeakKeyDictionary[Index, Streets] = WeakKeyDictionary()


def streets_of(index: Index) -> Streets:
    """Return an index's roads, which are read once."""
    if index not in _LOADED:
        files = {own.manifest.roads: own.folder for own in index.districts if own.manifest.roads}
        _LOADED[index] = Streets([Roads(**read_arrays(folder, name)) for name, folder in files.items()])
    return _LOADED[index]


def distance_from_m(index: Index, area: Area, lat: float, lon: float) -> float:
    """Return how far a position is from a circle's centre or a street's line."""
    if isinstance(area, Circle):
        return float(distance_m(area.lat, area.lon, lat, lon))
    return float(streets_of(index).distances_m(area.name, np.array([[lat, lon]]))[0])


def views_in(index: Index, area: Area) -> Mask:
    """Say which views were taken in an area."""
    if isinstance(area, Circle):
        return index.views_within(area)
    gaps_m = streets_of(index).distances_m(area.name, index.lat_lon, area.radius_m)
    return np.asarray((gaps_m <= area.radius_m)[index.picture_of_view])


def _key(name: str) -> str:
    # Only the accents of Latin, Greek and Cyrillic go: in other scripts, marks tell letters apart.
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = "".join(" " if unicodedata.category(c)[0] == "P" else c for c in plain).split()
    return " ".join(_SHORT_FORMS.get(word, word.replace("strasse", "str")) for word in words)
