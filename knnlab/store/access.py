"""Connections for knnlab's own queries, which first take in the runs that are waiting."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from knnlab.core.errors import KnnlabError
from knnlab.store import backlog, connection, read_only
from knnlab.store.connection import Connection
from knnlab.store.faults import Busy

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


@contextmanager
def reading() -> Iterator[Connection]:
    """A read-only connection. Several queries in one are quicker, but keep it short: writers wait."""
    if read_only.applies():
        with read_only.connect() as db:
            yield db
        return
    _catch_up()
    with connection.connect(write=False) as db:
        yield db


@contextmanager
def writing() -> Iterator[Connection]:
    read_only.refuse()
    _catch_up()
    with connection.connect(write=True) as db:
        yield db


def _catch_up() -> None:
    with suppress(KnnlabError):  # they wait for a later turn
        backlog.take_in(connection.BRIEF)


def check() -> None:
    """Refuse a read-only, newer or damaged store before the work, not after it. A busy one can be waited for."""
    read_only.refuse()
    with suppress(Busy), connection.connect(write=False, patience=connection.BRIEF):
        pass


def frame(query: str, *parameters: Any) -> pd.DataFrame:
    """Run one of knnlab's own queries. Users' text goes in as `parameters`."""
    with reading() as db:
        return db.execute(query, parameters).df()


def columns(query: str, *parameters: Any) -> dict[str, np.ndarray]:
    """As `frame`, without importing pandas."""
    with reading() as db:
        return db.execute(query, parameters).fetchnumpy()  # type: ignore[return-value]
