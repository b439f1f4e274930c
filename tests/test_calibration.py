"""A quick draw of benchmarks/calibration.py: intervals and p-values hold their level, and find what is there."""

import runpy
from pathlib import Path

from knnlab.core import dependence

SIMULATION = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "calibration.py"))
Case, simulate = SIMULATION["Case"], SIMULATION["simulate"]
NOISE = {Case("10 folds", False, "noise", 200): 100}
OTHERS = {
    Case("leave-one-out", False, "coarse noise", 100): 80,
    Case("hold-out", True, "signal", 500): 60,
    Case("10 folds", True, "rare, `--balance`", 500): 60,
}


def test_levels_hold_and_real_differences_are_found():
    rows = simulate(NOISE | OTHERS)
    cells = rows.groupby(["design", "groups", "data"])[["covered", "false"]].mean()
    assert 93 <= rows.covered.mean() <= 98
    assert cells.covered.min() >= 90
    assert max(rows.false.mean(), rows["beats constant"].mean()) <= 6
    assert cells.false.max() <= 8
    assert rows.power.mean() >= 25


def test_the_simulation_would_notice_if_folds_were_taken_for_independent(monkeypatch):
    monkeypatch.setattr(dependence, "overlap", lambda *_, **__: None)
    rows = simulate(NOISE)
    assert rows.covered.mean() < 93
    assert rows.false.mean() > 6
