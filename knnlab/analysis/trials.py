"""Read what `tune` stored: its runs, its leaderboard, and what each choice was worth."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from knnlab import store
from knnlab.analysis import phrases
from knnlab.analysis.comparison import Comparison, compare
from knnlab.store import Run, catalog

if TYPE_CHECKING:
    import pandas as pd

STUDY = "tune"  #: of the runs that `tune` makes
_HAS_TRIALS = "run_id IN (SELECT run_id FROM trials)"
#: For `store.runs`: those that a search ends with.
RESULTS = f"{_HAS_TRIALS} OR study = '{STUDY}' AND metric IS NULL"
_WEIGHED_ROWS = 10_000


@dataclass(frozen=True)
class Search:
    """The runs of one search. Any may have been deleted since."""

    winner: Run | None  #: it has no pipeline if the search was stopped
    plain: Run | None
    nested: Run | None
    trials: list[dict[str, Any]]  #: the winner first

    @property
    def result(self) -> Run:
        """The run whose score may be quoted."""
        return self.nested or self.winner  # type: ignore[return-value]

    def against_plain(self) -> Comparison | None:
        """Under cross-validation only the nested run is a fair match, since the winner has met its samples."""
        fair = self.result is self.nested or self.result.evaluation == "test"
        return compare(self.plain, self.result) if self.plain and fair else None

    def leaderboard(self, every_vote: bool = False) -> list[dict[str, str]]:
        """Rows of text: by default, the best vote for each pair of features and metric."""
        rows: dict[Any, dict[str, str]] = {}
        for trial in self.trials:
            row = {name: str(trial[name]) for name in ("features", "metric", "weights", "k")}
            row["balance"] = "yes" if trial["balance"] else ""
            row |= {phrases.score_title(self.result): f"{trial['score']:.2%}", "samples": f"{trial['n']:,}"}
            gap = (
                f"{-100 * trial['behind'] + 0:+.2f}, {'no difference shown' if trial['as_good'] else 'worse'}"
            )
            row["against the winner"] = gap if rows else "the winner"
            rows.setdefault(trial["trial"] if every_vote else (trial["features"], trial["metric"]), row)
        return list(rows.values())


def search_of(run: Run) -> Search:
    """The search whose winner or nested run this is. A search stores its runs in a row: plain, winner, nested."""
    alike = (STUDY, run.eval_id, run.seed, run.train_size, run.score)
    with store.reading() as db:
        runs = catalog.select(db, "(study, eval_id, seed, train_size, score) = (?, ?, ?, ?, ?)", *alike)
        winners = {row[0] for row in db.execute("SELECT DISTINCT run_id FROM trials").fetchall()}
        roles = [
            "winner" if each.run_id in winners else "plain" if each.metric else "nested" for each in runs
        ]
        at = [each.run_id for each in runs].index(run.run_id)
        order = ["plain", "winner", "nested"]
        start = at - order.index(roles[at])
        found = {
            role: runs[place] if 0 <= place < len(runs) and roles[place] == role else None
            for place, role in enumerate(order, start)
        }
        rows = db.execute(
            "FROM trials WHERE run_id = ? ORDER BY trial", [getattr(found["winner"], "run_id", 0)]
        )
        names = [column[0] for column in rows.description]
        return Search(**found, trials=[dict(zip(names, row)) for row in rows.fetchall()])


def pipeline_text(trial: dict[str, Any]) -> str:
    balanced = ", balanced" if trial["balance"] else ""
    features = "" if trial["features"] == "none" else f" after {trial['features']}"
    return f"{trial['metric']}{features}, with {trial['weights']} weights{balanced} and k = {trial['k']}"


def against_k(search: Search) -> "pd.DataFrame":
    """The winning distance's cross-validated score at each k, for each weighting."""
    import pandas as pd

    table, same = pd.DataFrame(search.trials), ["features", "metric", "balance", "n"]
    table = table[(table[same] == table.loc[0, same]).all(axis=1)].explode("by_k")
    k = table.groupby("trial").cumcount() + 1
    chosen = (k == table.k) & (table.trial == 1)
    return pd.DataFrame(
        {"weights": table.weights, "k": k, "value": table.by_k.astype(float), "chosen": chosen}
    )


def worth(search: Search) -> "pd.DataFrame":
    """For each value of each choice, how far its best trial was from the winner, in points."""
    import pandas as pd

    table = pd.DataFrame(search.trials).rename(columns={"metric": "distance"})
    table["balance"] = table.balance.map({True: "yes", False: "no"})
    choices = [name for name in ("features", "distance", "weights", "balance") if table[name].nunique() > 1]
    table.loc[table.distance.str.startswith("forest"), "features"] = None  # it does its own scaling
    options = table.melt(["behind", "as_good", "n"], choices, "choice", "option").dropna()
    # The table is in order of merit. The highest score would be that of whichever trial was luckiest.
    best = options.drop_duplicates(["choice", "option"])
    return best.assign(points=-100 * best.behind + 0)


def columns_that_matter(run: Run) -> "pd.DataFrame | None":
    """Each of a table's columns, with its importance in a forest on the run's training samples."""
    import pandas as pd

    from knnlab.model.encoding import Encoding
    from knnlab.model.features import Training, trees

    data = store.dataset(run)
    if data.form != "table" or not data.columns:
        return None
    ids = store.training_ids(run)
    ids = np.sort(np.random.default_rng(0).permutation(ids)[:_WEIGHED_ROWS])
    train = Training.of(data, ids)
    encoding = Encoding(train, 2)
    forest = trees.grow(Training(encoding(train.x), train.y, encoding.categories), 100)
    widths = [words.shape[1] for _, words in encoding.words.values()]
    source = np.append(encoding.numbers, np.repeat(list(encoding.words), widths)).astype(int)
    table = pd.DataFrame({"column": data.columns, "importance": np.bincount(source, forest.importances)})
    return table.sort_values("importance", ascending=False, kind="stable")
