"""What can go wrong with the store, in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from knnlab.core import paths
from knnlab.core.errors import KnnlabError


class Busy(KnnlabError):
    """Another program holds the store."""


class Shortage(KnnlabError):
    """The system refused a write, or memory. The same work may succeed later."""


class OutOfMemory(Shortage):
    """It was memory that was lacking."""


def damaged(error: Exception) -> KnnlabError:
    return KnnlabError(
        f"{paths.home() / 'results.duckdb'} cannot be read as a knnlab store, and was left as it is "
        f"({first_line(error)}). Restore a backup, move the file away, or set KNNLAB_HOME to another folder."
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure of the disk or the memory into a plain message."""
    try:
        yield
    except (
        OSError,
        MemoryError,
        duckdb.OutOfMemoryException,
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
    ) as error:
        if re.search("checksum|corrupt|not read (enough|all) bytes", str(error), re.IGNORECASE):
            raise damaged(error) from None
        if isinstance(error, MemoryError) or re.search("Out of Memory|allocat", str(error)):
            raise OutOfMemory(
                f"There is too little memory to use the store in {paths.home()}. Earlier runs are safe. "
                "Close other programs, or raise the limit on memory."
            ) from None
        raise Shortage(
            f"Cannot use the store in {paths.home()} ({first_line(error)}). Earlier runs are safe. "
            "Check that the disk has space and the folder is writable, or set KNNLAB_HOME."
        ) from None
    except duckdb.SerializationException as error:
        raise damaged(error) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
