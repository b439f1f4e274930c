"""Choose the code that makes a search cheapest. The choice changes its speed, never its result.

Costs are in processor cycles, fitted roughly to profiles of benchmarks/search.py.
"""

import math
from dataclasses import replace

import numpy as np

from knnlab.search import scan, simd, tree
from knnlab.search.coders import Fitter
from knnlab.search.codes import Coder
from knnlab.search.exact import Formula, Samples, refining
from knnlab.search.lists import Best, sort
from knnlab.search.pools import Errand, Work

_FIT, _TRIAL, _PROBES = 1536, 512, 32  #: samples that axes are fitted on, tried on, and asked about
_WIDTHS = (32, 64, 128, 256, 512)
_ORDERED_FROM = 300  #: queries that repay a tree
#: The filter's cost for one coordinate, relative to that for squares: in bytes, and in floats.
_FILTER_COST = {simd.SQUARE: (1, 1), simd.ABSOLUTE: (1.3, 1.3), simd.PEAK: (2, 1.3), simd.POWER: (20, 4)}


def choose(x: np.ndarray, formula: Formula, queries: np.ndarray, m: int, k: int) -> Coder | None:
    """The code for finding k of the references `x` for each of m queries like these; None for brute force."""
    (n, d), rows = x.shape, len(x) * len(formula.shifts)
    if rows * (m * refining(formula, x) / 2 - 100 - 1.5 * d) < 1.5e6:  # brute force finds its rows in cache
        return None
    drawn = np.random.default_rng(0).choice(n, min(n, _FIT + _TRIAL), replace=False)
    fitter = Fitter(formula, x, drawn[:_FIT], ordered=m >= _ORDERED_FROM)
    floats = fitter.floats()
    trying = 3e6 + _TRIAL * (5 * d + 2 * _PROBES * _sifting(floats).sum())
    if d <= 12 or n < _TRIAL or rows * (m * _sifting(floats).sum() + 0.5 * d) < 2 * trying:
        return fitter.plain() if fitter.whole else floats
    plain = fitter.plain()
    widths = _widths(fitter.norm, d) if n >= _FIT else []
    if fitter.whole and not any(
        _repays(d, width, rows + m, rows * m * _sifting(plain).sum()) for width in widths
    ):
        return plain

    trial = _Trial(x[drawn[-_TRIAL:]], floats, queries, rows, m, k)
    costs: dict[Coder, float] = {}
    for coder in [plain, fitter.floats(products=True), floats] if fitter.norm == 2 else [plain, floats]:
        fixed, refined = trial.costs(coder)
        costs[coder] = fixed + refined
        if refined < fixed / 2:  # the next ones are tighter, but slower
            break
    if (
        costs[plain] > 4 * min(costs.values()) and d > 128
    ):  # what defeats the columns' bytes defeats the axes' too
        widths = []
    affordable = [
        width for width in widths if width <= 128 and _repays(d, width, rows + m, min(costs.values()))
    ]
    for width in widths[len(affordable) - 1 :] if affordable else ():
        if not _repays(d, width, rows + m, 2 * min(costs.values())):
            break
        coder = fitter.projected(width)
        fixed, refined = trial.costs(coder)
        costs[coder] = fixed + refined
        if refined < 1.5 * _projecting(d, width, rows + m):  # wider axes would cost more than they could save
            break
    return min(costs, key=costs.__getitem__)


def _widths(norm: float, d: int) -> list[int]:
    """How many axes may be tried. Turning all of a table's axes spreads a dominant column over every byte."""
    if norm == 2:
        return sorted({min(width, d) for width in _WIDTHS})
    return [width for width in _WIDTHS if 2 * width <= d <= 4096 and norm < math.inf]


def _repays(d: int, width: int, rows: int, cost: float) -> bool:
    """Whether axes are cheap beside a search's cost. Fitting them keeps one core busy, and may be in vain."""
    return 3 * _projecting(d, width, rows) + 12 * _fitting(d, width) < cost


def _sifting(coder: Coder) -> np.ndarray:
    """The cost of each stage for one pair."""
    widths, (in_bytes, in_floats) = np.diff((0, *coder.ends)), _FILTER_COST[coder.sieve.filter]
    per_value = in_floats / (2 * simd.LANES) if coder.units is None else in_bytes / simd.BYTES_PER_CYCLE
    if coder.products:
        per_value *= 0.7
    return 2.5 / simd.LANES + widths * per_value


def _projecting(d: int, width: int, rows: int) -> float:
    return rows * d * width / (1.6 * max(simd.LANES, 8))


def _fitting(d: int, width: int) -> float:
    return _projecting(d, width, 6 * _FIT) + 5 * width**3 + 3e6


class _Trial:
    """A small real search that shows how tight a code is."""

    def __init__(
        self, sample: np.ndarray, floats: Coder, queries: np.ndarray, rows: int, m: int, k: int
    ) -> None:
        self.rows, self.m, self.k, self.refining = rows, m, k, refining(floats.formula, sample)
        self.formula = formula = floats.formula._replace(shifts=floats.formula.shifts[:1])
        probes = queries[np.linspace(0, len(queries) - 1, min(len(queries), _PROBES)).astype(int)]
        self.refs, self.probes = Samples.of(sample, formula), Samples.of(probes, formula)
        rank = k * len(sample) / rows
        best = Best.empty(len(probes), min(max(math.ceil(rank), 8), len(sample)))
        self._scan(floats, Errand(self.formula, self.refs, 0, self.probes, best))
        sort(*best)
        # In D dimensions, c times as many references bring the k-th c^(1/D) times as near.
        second, eighth = np.log(best.costs[:, [1, 7]].T + 1e-300)
        growth = min(np.median(eighth - second) / 1.6, 2)
        self.final = best.costs[:, -1] * min(rank / best.costs.shape[1], 1) ** (0.8 * growth)

    def costs(self, coder: Coder) -> tuple[float, float]:
        """Estimate the whole search's cost of coding and sifting, and that of refining more than the neighbours."""
        # With all in one fold, nothing is refined, and the limits stay at their final values.
        refs, probes = (
            each._replace(folds=np.zeros(len(each.x), np.int32)) for each in (self.refs, self.probes)
        )
        best = Best(self.final[:, None].copy(), np.zeros((len(probes.x), 1), np.int64))
        counts = self._scan(coder, Errand(self.formula, refs, 0, probes, best))
        d, shares = len(coder.centre), counts / (len(refs.x) * len(probes.x))
        # In a tree, the pairs that pass share about a quarter as many panels.
        entering = 1 - (1 - shares[:-2]) ** 0.25 if len(coder.lead) else shares[:-2]
        coding = (self.rows + self.m) * (0.4 * d + 1.5 * coder.sieve.words)
        if coder.axes is not None:
            coding += _projecting(d, coder.axes.shape[1], self.rows + self.m)
        refined = min(1.5 * max(shares[-1] * self.rows - self.k, 0), self.rows)
        return coding + self.m * self.rows * entering @ _sifting(coder), self.m * refined * (
            self.refining + 60
        )

    def _scan(self, coder: Coder, errand: Errand) -> np.ndarray:
        """Returns the scan's counts of pairs."""
        coder, m = replace(coder, formula=self.formula, lead=coder.lead[:0]), len(errand.queries.x)
        built = tree.build(errand.refs.x, coder.encode(errand.refs, map, queries=False), map)
        coded, work = (
            coder.encode(errand.queries, map, queries=True),
            Work.of(coder.sieve, m, _TRIAL, errand.refs.x),
        )
        scan.scan(
            errand,
            coder.sieve,
            built,
            coded,
            np.arange(m),
            np.zeros(m, np.int32),
            np.array([0, scan.FAR]),
            work,
        )
        return work.counts
