"""Fit each kind of code to a sample of the references."""

import itertools
from functools import cached_property

import numpy as np

from knnlab.search import axes, simd
from knnlab.search.codes import MAX_STAGE, MAX_WIDTH, Coder, filter_norm
from knnlab.search.exact import Formula, kind_of

_FEW, _FEW_VALUES = 256, 2**15  #: samples that give a centre and a range, as far as they are short
_LEADING, _ALL_LEADING = 8, 12  #: coordinates in a box; and up to how many columns all are in it
_FLOAT_STAGE = 128
_PROJECTED_ENDS = (32, 64, 128, 192, 256, 384, 512)


class Fitter:
    """Makes coders for samples like the rows `drawn` of x. Only `ordered` ones have leads, and so a tree."""

    def __init__(self, formula: Formula, x: np.ndarray, drawn: np.ndarray, ordered: bool) -> None:
        self.formula, self.x, self.drawn = formula, x, drawn
        self.norm, self.d = filter_norm(formula.power), x.shape[1]
        self.half = simd.half_range(kind_of(self.norm))
        self.leading = (self.d if self.d <= _ALL_LEADING else _LEADING) if ordered else 0
        few = self._points(x[drawn[: min(max(_FEW_VALUES // self.d, 32), _FEW)]])
        # A median, since a centre among a few huge values would round the others away.
        self.median = np.sort(few[:15], axis=0)[len(few[:15]) // 2]
        squares = np.square(few - self.median).sum(axis=1)
        usual = few[squares <= 100 * np.sort(squares)[len(few) // 2]]  # outliers would coarsen the step
        usual = usual if np.ptp(usual, axis=0).any() else few
        self.mean = usual.mean(axis=0)
        gaps = usual - self.mean
        self.step = self._step(gaps)
        #: Whether the samples are bytes that fill their range, and so their own code.
        self.whole = x.dtype == np.uint8 and formula.kind != simd.PRODUCT and np.ptp(few) > 127
        self.widest = np.argsort(-np.abs(gaps).sum(axis=0), kind="stable")[: self.leading]

    def floats(self, products: bool = False) -> Coder:
        """The columns as float32. No data defeats them, and they cost about as much as a matrix product."""
        return Coder(
            self.formula,
            self._centre(self.median),
            self.step,
            self._ends(_FLOAT_STAGE),
            None,
            self.widest,
            products=products,
        )

    def plain(self) -> Coder:
        """The columns as bytes."""
        centre, step, ends = self.mean, self.step, self._ends(MAX_STAGE)
        if self.whole:
            centre, step = np.full(self.d, 128), 128 / self.half
        return Coder(self.formula, self._centre(centre), step, ends, (1.0,) * len(ends), self.widest)

    def projected(self, width: int) -> Coder:
        """Bytes on `width` axes, the most telling first. The leads are further axes, after them."""
        # Sums of groups fall off slowly, so their first 32 would rule nothing out.
        ends = (*(end for end in _PROJECTED_ENDS if (end > 32 or self.norm == 2) and end < width - 8), width)
        if self.norm == 2:
            principal = axes.principal(self._centred, width)
            parts = [
                axes.no_longer(axes.evened(principal, ends)),
                axes.no_longer(principal[:, : self.leading]),
            ]
        else:
            parts = [axes.groups(self._covariance, count, self.norm) for count in (width, self.leading)]
        points = self._centred[:_FEW] @ parts[0]
        stages = itertools.pairwise((0, *ends)) if self.norm == 2 else [(0, width)] * len(ends)
        steps = np.array([self._step(points[:, start:stop]) for start, stop in stages], np.float32)
        units = tuple(np.maximum(steps / steps.max(), np.float32(1e-3)).tolist())
        step, lead = _sound(self.step * float(steps.max())), width + np.arange(parts[1].shape[1])
        return Coder(self.formula, self._centre(self.mean), step, ends, units, lead, np.hstack(parts))

    @cached_property
    def _centred(self) -> np.ndarray:
        """The whole sample in steps, with outliers drawn in."""
        sample = self.x[self.drawn]
        points = self._points(sample) if self.formula.kind == simd.PRODUCT else sample
        with np.errstate(over="ignore"):
            centred = points - self._centre(self.mean)
            centred /= self.step
            return centred.clip(-1e3, 1e3, out=centred).astype(np.float32, copy=False)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self._centred.T @ self._centred

    def _points(self, sample: np.ndarray) -> np.ndarray:
        points = sample.astype(np.float64)
        if self.formula.kind == simd.PRODUCT:
            lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
            points /= np.where(lengths > 0, lengths, 1)[:, None]
        return points

    def _centre(self, centre: np.ndarray) -> np.ndarray:
        return centre.astype(np.result_type(self.x, np.float32))

    def _ends(self, stage: int) -> tuple[int, ...]:
        width = min(self.d, MAX_WIDTH)
        stages = -(-width // stage)
        size = -(-width // (8 * stages)) * 8
        return (*range(size, width, size), width)

    def _step(self, gaps: np.ndarray) -> float:
        sizes = np.sort(np.abs(gaps, dtype=np.float32), axis=None)
        usual = sizes[-1 - len(sizes) // 2000]  # clipping a few values buys a finer step for the rest
        return _sound(max(usual, sizes[-1] / 4) / (self.half - 1))


def _sound(step: float) -> float:
    """A step whose inverse float32 can hold."""
    return float(step) if step > 1e-36 else 1.0
