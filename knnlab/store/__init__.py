"""The results store. NumPy is imported only to write, so that listing and querying start at once."""

from knnlab.store.access import check, columns, frame, reading
from knnlab.store.catalog import RunRef, check_name, dataset, find, rename, runs, training_ids
from knnlab.store.connection import Connection
from knnlab.store.deletion import delete
from knnlab.store.faults import Busy
from knnlab.store.migrations import schema
from knnlab.store.records import Outcome, Run
from knnlab.store.saving import Spooled, save, stored
from knnlab.store.user_sql import export, sql

__all__ = [
    "Busy",
    "Connection",
    "Outcome",
    "Run",
    "RunRef",
    "Spooled",
    "check",
    "check_name",
    "columns",
    "dataset",
    "delete",
    "export",
    "find",
    "frame",
    "reading",
    "rename",
    "runs",
    "save",
    "schema",
    "sql",
    "stored",
    "training_ids",
]
