"""Choose the code that makes a search cheapest. The choice changes its speed, never its result.

Costs are in processor cycles, fitted roughly to profiles of benchmarks/search.py.
"""

import math
from dataclasses import replace

import numpy as np

from knnlab.search import exact, scan, simd, tree
from knnlab.search.codes import Coder
from knnlab.search.exact import Formula, Samples
from knnlab.search.fitting import Fitter
from knnlab.search.lists import Best, sort
from knnlab.search.tiles import PANEL

_FIT, _TRIAL, _PROBES = 1536, 512, 32  #: samples that axes are fitted on, tried on, and asked about
_ORDERED_FROM = 300  #: queries that repay a tree
#: The filter's cost for one coordinate, relative to that for squares: in bytes, and in floats.
_FILTER_COST = {simd.SQUARE: (1, 1), simd.ABSOLUTE: (1.3, 1.3), simd.PEAK: (2, 1.3), simd.POWER: (20, 4)}


def refining(formula: Formula, x: np.ndarray) -> float:
    """The cost of one exact distance."""
    per_value = (0.6 if x.dtype == np.uint8 else 4) / max(simd.LANES, 8)
    if formula.kind == simd.POWER:
        per_value = 60 if formula.power % 1 else 0.6
    return 40 + x.shape[1] * per_value * (2 if len(formula.shifts) > 1 else 1)


def choose(x: np.ndarray, formula: Formula, queries: np.ndarray, m: int, k: int) -> Coder | None:
    """The code for finding k of the references `x` for each of m queries like these; None for brute force."""
    (n, d), rows = x.shape, len(x) * len(formula.shifts)
    if rows * (m * refining(formula, x) - 60 - 0.8 * d) < 2e6:
        return None
    drawn = np.random.default_rng(0).choice(n, min(n, _FIT + _TRIAL), replace=False)
    fitter = Fitter(formula, x, drawn[:_FIT], ordered=m >= _ORDERED_FROM)
    floats = fitter.floats()
    trying = 3e6 + _PROBES * _TRIAL * refining(formula, x)
    if d <= 12 or n < _TRIAL or rows * (m * _sifting(floats).sum() + 0.5 * d) < 2 * trying:
        return floats

    trial = _Trial(x[drawn[-_TRIAL:]], formula, queries, rows, m, k)
    plain = fitter.plain()
    costs = [(sum(trial.costs(coder)), coder) for coder in (floats, plain)]
    if fitter.norm < math.inf and n >= _FIT and (fitter.norm == 2 or d <= 4096):
        widest = min(d if fitter.norm == 2 else d // 2, 512)
        least = min(cost for cost, _ in costs)
        width = next((w for w in (128, 64) if _projecting(d, w, rows + m) < least / 4), 32)
        while (price := _projecting(d, width := min(width, widest), rows + m)) < least / 2:
            coder = fitter.projected(width)
            fixed, refined = trial.costs(coder)
            costs.append((fixed + refined, coder))
            if width == widest or refined < 2 * price:
                break
            width, least = 2 * width, min(least, fixed + refined)
    return min(costs, key=lambda pair: pair[0])[1]


def _sifting(coder: Coder) -> np.ndarray:
    """The cost of each stage for one pair."""
    widths, (in_bytes, in_floats) = np.diff((0, *coder.ends)), _FILTER_COST[coder.rule.filter]
    per_value = in_floats / (2 * simd.LANES) if coder.units is None else in_bytes / simd.BYTES_PER_CYCLE
    return 2.5 / simd.LANES + widths * per_value


def _projecting(d: int, width: int, rows: int) -> float:
    """The cost of fitting axes, and of projecting on them."""
    return (rows + 6 * _FIT) * d * width / (1.6 * max(simd.LANES, 8)) + 10 * width**3 + 3e6


class _Trial:
    """A small real search that shows how tight a code is."""

    def __init__(
        self, sample: np.ndarray, formula: Formula, queries: np.ndarray, rows: int, m: int, k: int
    ) -> None:
        self.rows, self.m, self.k, self.refining = rows, m, k, refining(formula, sample)
        self.formula = formula._replace(shifts=formula.shifts[:1])
        probes = queries[np.linspace(0, len(queries) - 1, min(len(queries), _PROBES)).astype(int)]
        self.refs, self.probes = Samples.of(sample, formula), Samples.of(probes, formula)
        rank = k * len(sample) / rows
        best = Best.empty(len(probes), min(max(math.ceil(rank), 8), len(sample)))
        exact.compare_all(self.formula, self.refs, 0, self.probes, best, np.empty_like(sample[0]))
        sort(*best)
        # In D dimensions, c times as many references bring the k-th c^(1/D) times as near.
        second, eighth = np.log(best.costs[:, [1, 7]].T + 1e-300)
        growth = min(np.median(eighth - second) / 1.6, 2)
        self.final = best.costs[:, -1] * min(rank / best.costs.shape[1], 1) ** (0.8 * growth)

    def costs(self, coder: Coder) -> tuple[float, float]:
        """Estimate the whole search's cost of coding and sifting, and that of refining."""
        d, counts = len(coder.centre), self._counts(replace(coder, formula=self.formula, lead=coder.lead[:0]))
        shares = counts / (len(self.refs.x) * len(self.probes.x))
        # In a tree, the pairs that pass share about a quarter as many panels.
        entering = 1 - (1 - shares[:-2]) ** 0.25 if len(coder.lead) else shares[:-2]
        coding = (self.rows + self.m) * (0.4 * d + 1.5 * coder.rule.words)
        if coder.axes is not None:
            coding += _projecting(d, coder.axes.shape[1], self.rows + self.m)
        refined = min(1.5 * shares[-1] * self.rows + 2 * self.k, self.rows)
        return coding + self.m * self.rows * entering @ _sifting(coder), self.m * refined * (
            self.refining + 60
        )

    def _counts(self, coder: Coder) -> np.ndarray:
        """How many pairs enter each stage at the final limits. In one fold, they leave the lists alone."""
        built = tree.build(self.refs.x, coder.encode(self.refs, map, queries=False), map)
        coded, m = coder.encode(self.probes, map, queries=True), len(self.probes.x)
        refs, probes = (
            each._replace(folds=np.zeros(len(each.x), np.int32)) for each in (self.refs, self.probes)
        )
        job = scan.Job(
            self.formula, refs, 0, probes, Best(self.final[:, None].copy(), np.zeros((m, 1), np.int64))
        )
        work = scan.Work.of(coder.rule, m, PANEL, refs.x[:, :0])  # with no columns, refining is free
        scan.scan(
            job, coder.rule, built, coded, *scan.by_home(built, coded.leads), np.array([0, scan.FAR]), work
        )
        return work.counts
