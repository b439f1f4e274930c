"""Grover and Toghi (2018): does forgiving a one-pixel shift beat the plain Euclidean distance?"""

from dataclasses import replace

from knnlab import store
from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison, compare
from knnlab.core import stats
from knnlab.datasets import Dataset
from knnlab.runs.design import choosing_k
from knnlab.runs.settings import Settings
from knnlab.runs.studies.result import Get, Result, Section, is_mnist
from knnlab.store import Run

PAPER_K = 3
PAPER_CV = (96.53, 96.84, 97.17, 96.64, 97.06, 96.28, 97.11, 96.84, 96.39, 96.59)


def plan(get: Get, data: Dataset, base: Settings) -> dict[str, Run]:
    folds = get(
        choosing_k(data, replace(base, k=1, name="cross-validation"), most=len(PAPER_CV)), best_k=True
    )
    base = replace(base, k=PAPER_K if is_mnist(data) else folds.k)
    return {
        "cross-validation": folds,
        "baseline": get(replace(base, name="baseline")),
        "sliding": get(replace(base, name="sliding", metric="sliding")),
    }


def summary(result: Result) -> list[Section]:
    folds, baseline, sliding = result.runs.values()
    test = compare(baseline, sliding)
    used = "the paper's" if result.published else "that"
    rows = [
        {
            "run": str(run.run_id),
            "name": run.name,
            "k": str(run.k),
            "accuracy (95% interval)": phrases.accuracy(run),
        }
        for run in result.runs.values()
    ]
    sections = [
        Section(
            "Runs", f"Cross-validation chose k = {folds.k}. The test uses {used} k = {baseline.k}.", rows
        ),
        Section("Verdict", f"{test.verdict} {test.z_verdict}"),
    ]
    if result.published:
        source = 'Grover and Toghi, "MNIST Dataset Classification Utilizing k-NN Classifier with Modified '
        source += 'Sliding-window Metric" (2018).'
        sections.append(Section("Published beside measured", source, _beside(folds, baseline, sliding, test)))
    return sections


def _beside(folds: Run, baseline: Run, sliding: Run, test: Comparison) -> list[dict[str, str]]:
    curve = store.columns("SELECT accuracy FROM accuracy WHERE run_id = ? ORDER BY k", folds.run_id)[
        "accuracy"
    ]
    sigmas = [stats.std_error(run.correct, run.n) for run in (baseline, sliding)]
    rows = [
        (
            "Baseline, k = 3",
            "97.17%, σ 0.001658",
            f"{baseline.accuracy:.2%}, σ {sigmas[0]:.6f}",
            "They agree when the nearest neighbour breaks ties. scikit-learn's tie rule gives 97.05%.",
        ),
        (
            "Sliding, k = 3",
            "97.73%, σ 0.001489",
            f"{sliding.accuracy:.2%}, σ {sigmas[1]:.6f}",
            "We shift the training image, as the paper's text says. The authors' program shifts the test image "
            "and cuts distances to whole numbers, which together give 97.73%.",
        ),
        (
            "95% intervals",
            "97.004 to 97.335; 97.581 to 97.879",
            "; ".join(f"{100 * run.ci_low:.3f} to {100 * run.ci_high:.3f}" for run in (baseline, sliding)),
            "The published intervals reach 1σ to each side. A 95% interval reaches 1.96σ.",
        ),
        (
            "Cross-validation, k = 1 to 10",
            " ".join(f"{value:.2f}" for value in PAPER_CV) + f"; best k = {PAPER_K}",
            " ".join(f"{100 * value:.2f}" for value in curve) + f"; best k = {folds.k}",
            "We score each k on all ten folds. The published row is what each k scores on the k-th fold alone, "
            "to within 0.01, except that k = 1, 4, 6 and 10 are 1.00 lower still.",
        ),
        (
            "The difference",
            "0.0056, σ 0.0022: significant",
            f"{test.difference:.4f}, σ {test.difference / test.z:.4f}, z = {test.z:.2f}: {test.finding}",
            "The paper asks for z > 1.96, then compares the difference with 1σ. Its conclusion holds either way, "
            "and the paired test is stronger.",
        ),
    ]
    return [dict(zip(("figure", "published", "measured", "why they differ"), row)) for row in rows]
