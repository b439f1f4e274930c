"""Storing a finished run, or telling the user where it waits."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from knnlab.core import children, paths
from knnlab.core.errors import KnnlabError
from knnlab.store import backlog, catalog, connection, faults
from knnlab.store.records import Outcome, Run

if TYPE_CHECKING:
    from knnlab.datasets.dataset import Dataset

#: The uids of this process's runs that found the store held.
_held_up: set[str] = set()


class Spooled(faults.Busy):
    """The store is held, and the run with this `uid` waits in the spool."""

    uid: str


def save(outcome: Outcome, data: Dataset) -> Run:
    """Store a run, whole or not at all."""
    from knnlab.store import spool

    return stored([spool.put(outcome, data)])[0]


def stored(uids: Sequence[str]) -> list[Run]:
    """These spooled runs, once they are in the store. A holder that was waited for in vain is not again."""
    if not uids:
        return []
    in_vain = any(run.name[-32:] in _held_up for run in backlog.waiting())
    patience = connection.BRIEF if in_vain else connection.PATIENCE
    kept = f"The {len(uids)} finished runs are kept" if len(uids) > 1 else "The finished run is kept"
    try:
        _take_in(patience, uids[-1])
        with connection.connect(write=False, patience=patience) as db:
            listed = ", ".join("?" * len(uids))
            runs = catalog.select(db, f"uid IN ({listed})", *uids)
    except faults.Busy as error:
        _held_up.update(uids)
        spooled = Spooled(f"{error} {kept}, and will appear once it is free.")
        spooled.uid = uids[-1]
        raise spooled from None
    except KnnlabError as error:
        raise KnnlabError(f"{error} {kept}, and will appear once that is put right.") from None
    if len(runs) < len(uids):
        raise KnnlabError(f"A run could not be stored. Its files are in {paths.home() / 'spool'}.")
    return runs


def _take_in(patience: float, uid: str) -> None:
    try:
        backlog.take_in(patience, own=uid)
    except faults.OutOfMemory:
        # A limit such as `ulimit -v` is for each process, and the search has used up most of this one's.
        with children.start(__name__, str(patience), uid, stderr=subprocess.DEVNULL) as child:
            if child.wait():
                raise


if __name__ == "__main__":
    backlog.take_in(float(sys.argv[1]), own=sys.argv[2])
