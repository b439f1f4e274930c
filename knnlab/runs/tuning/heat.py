"""Cross-validate candidates on the same rows, one fold at a time, and drop those that fall behind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from knnlab.core import progress
from knnlab.core.errors import KnnlabError
from knnlab.model.features import Training
from knnlab.model.fitting import Model
from knnlab.model.pipeline import Pipeline
from knnlab.model.poll import Poll
from knnlab.runs.design import pool_of
from knnlab.runs.evaluation import FeatureCache
from knnlab.runs.settings import Settings
from knnlab.runs.tuning.candidates import Candidate
from knnlab.runs.tuning.scoring import Entrant, Trial

FOLDS = 5
MOST_QUERIES = 5000  #: of one fold
#: Standard errors. On the benchmark's tables, asking others to beat the favourites by one gained 0.3 points.
_HEAD_START, _DROPPED = 1.0, 2.0
_FEWEST = 50  # samples on which anyone is dropped
_ENOUGH_SAMPLES, _ENOUGH_ERRORS = 600, 100  # on those tables, going on gained under 0.1 points


class Heat:
    def __init__(self, cache: FeatureCache, rows: np.ndarray, settings: Settings, max_k: int) -> None:
        """`rows` are of the training split, and `settings` have their defaults filled in."""
        self.cache, self.rows, self.settings = cache, rows, settings
        pool = pool_of(cache.data, "train", settings).rows(rows)
        self.y, self.fold = pool.y, pool.folds(min(FOLDS, pool.units))
        self.max_k = min(max_k, len(rows) - int(np.bincount(self.fold).max()))
        self.asked: list[np.ndarray] = []  #: for each fold that was begun, places in `rows`
        self.entrants: list[Entrant] = []
        #: The best trial of each candidate that is still in the race, the leader first. All have one `n`.
        self.running: list[Trial] = []

    def folds(self, field: Sequence[Candidate]) -> Iterator[Candidate | None]:
        """Race. Yields each candidate as it is scored, and None after each fold, where the caller may stop."""
        self.entrants = [Entrant(candidate, str(self.settings.score)) for candidate in field]
        entrants = self.entrants
        for number in np.unique(self.fold):
            others, own = np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)
            self.asked.append(self._queries(own))
            learnt: dict = {}
            scored: list[Trial] = []
            for entrant in entrants:
                candidate = entrant.candidate
                try:
                    self._score(entrant, others, learnt)
                except KnnlabError as error:  # such as too little memory, or no network for a model
                    if entrant is entrants[-1] and not scored:
                        raise
                    progress.say(f"Left out {candidate.features} with {candidate.metric}: {error}")
                    continue
                scored.append(entrant.trials[0])
                if len(self.asked) == 1:  # so that an interrupted first fold has a leader
                    self.running = _ranked(scored)
                yield candidate
            self.running = _still_in(_ranked(scored))
            left = {trial.candidate for trial in self.running}
            entrants = [entrant for entrant in entrants if entrant.candidate in left]
            yield None
            if self.is_settled():
                return

    def _score(self, entrant: Entrant, others: np.ndarray, learnt: dict) -> None:
        pipeline, asked = (
            entrant.candidate.pipeline(str(self.settings.equidistant), racing=True),
            self.asked[-1],
        )
        poll = held_out_poll(self.cache, pipeline, self.rows, (others, asked), self.max_k, learnt)
        entrant.add(poll, self.y[asked])

    def is_settled(self) -> bool:
        leader = self.running[0]
        decided = len(self.running) == 1 or leader.counted(leader.errors) >= _ENOUGH_ERRORS
        return decided and leader.counted() >= _ENOUGH_SAMPLES

    def _queries(self, own: np.ndarray) -> np.ndarray:
        """Some of a large fold. Balanced accuracy ignores the classes' shares, so a rare class is kept whole."""
        parts = [own]
        if self.settings.score == "balanced" and len(own) > MOST_QUERIES:
            parts = [own[self.y[own] == label] for label in np.unique(self.y[own])]
        return np.sort(
            np.concatenate([part[:: -(-len(part) * len(parts) // MOST_QUERIES)] for part in parts])
        )


def held_out_poll(
    cache: FeatureCache,
    pipeline: Pipeline,
    rows: np.ndarray,
    parts: tuple[np.ndarray, np.ndarray],
    k: int,
    learnt: dict | None = None,
) -> Poll:
    """Fit on one part of these training rows, and poll the other. Steps that learn nothing run once for all."""
    (fitted, asked), data, shared = parts, cache.data, cache.shared(pipeline.steps)
    x, y = cache.get(shared, "train", rows)[0], data.train.y[rows]
    train = Training(
        x[fitted], y[fitted], data.categories, cache.raw, learnt={} if learnt is None else learnt
    )
    poll = Model(replace(pipeline, steps=pipeline.steps[len(shared) :]), train).poll(x[asked], k)
    # With one part's own class sizes, balancing would favour the class that the other was taken from.
    return replace(poll, sizes=np.bincount(y))


def _ranked(trials: Sequence[Trial]) -> list[Trial]:
    """The best first; on a draw, the plainer."""
    favourites = [trial for trial in trials if trial.candidate.favoured]
    favourite = min(favourites, key=lambda trial: trial.loss, default=None)

    def standing(trial: Trial) -> float:
        if favourite is None or trial.candidate.favoured:
            return round(trial.loss, 9)
        return round(trial.loss + _HEAD_START * trial.noise(favourite), 9)

    return sorted(trials, key=standing)


def _still_in(ranking: list[Trial]) -> list[Trial]:
    leader = ranking[0]

    def may_win(trial: Trial) -> bool:
        margin = _DROPPED + _HEAD_START * (trial.candidate.favoured - leader.candidate.favoured)
        return leader.counted() < _FEWEST or trial.loss - leader.loss <= margin * trial.noise(leader)

    return [trial for trial in ranking if may_win(trial)]
