"""Users' queries, which cannot change the store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.store.access import reading
from knnlab.store.connection import Connection

if TYPE_CHECKING:
    import pandas as pd

Result = duckdb.DuckDBPyRelation
T = TypeVar("T")

#: Types that Python, Arrow and Parquet all hold as they are. A date does too, within the years 1 to 9999.
_PLAIN = {"boolean", "float", "double", "decimal", "varchar", "enum", "uuid", "blob", "null"}
_PLAIN |= {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}
_NESTED = {"list", "array", "map", "struct", "tuple"}
_THREAD_BYTES = 250_000_000  # two threads failed to sort long labels in 100 MB
_FAR_DATE = "a date that only text can hold"


def sql(query: str) -> pd.DataFrame:
    """Query the store. It cannot be changed this way."""
    with _result(query) as result:
        return result.df()


def export(query: str, use: Callable[[Result], T], spill: Path | None = None) -> T:
    """Give `use` the result in types that any format holds. The others, such as intervals, become text.

    Dates become text only once an infinite one turns up, and `use` is then called again.
    A large sort or join may overflow into the folder `spill`.
    """
    try:
        with _result(query, spill) as result:
            return use(_portable(result, keep_dates=True))
    except KnnlabError as error:
        if _FAR_DATE not in str(error):
            raise
    with _result(query, spill) as result:
        return use(_portable(result, keep_dates=False))


def _portable(result: Result, keep_dates: bool) -> Result:
    def column(place: int, name: str, kind: Any) -> str:
        value = f"#{place}"
        if keep_dates and kind.id.startswith(("date", "timestamp")):
            near = f"{value} IS NULL OR year({value}) BETWEEN 1 AND 9999"
            value = f"CASE WHEN {near} THEN {value} ELSE error('{_FAR_DATE}') END"
        elif not _is_plain(kind):
            value += "::VARCHAR"
        return value + ' AS "' + name.replace('"', '""') + '"'

    if all(map(_is_plain, result.types)):
        return result
    described = enumerate(zip(result.columns, result.types), 1)
    return result.project(", ".join(column(place, name, kind) for place, (name, kind) in described))


def _is_plain(kind: Any) -> bool:
    if kind.id not in _NESTED:
        return kind.id in _PLAIN
    inner = [child for _, child in kind.children if not isinstance(child, int)]  # an array's size is one too
    return bool(inner) and all(map(_is_plain, inner))


@contextmanager
def _result(query: str, spill: Path | None = None) -> Iterator[Result]:
    """In a process of its own, the query reads no other file."""
    with reading() as db:
        try:
            statements = db.extract_statements(query)
            if len(statements) != 1:
                raise KnnlabError("Give one SQL statement, such as: select * from runs")
            kind = statements[0].type.name
            sealed = _lock_down(db, spill if kind == "SELECT" else None)
            # EXPLAIN ANALYZE runs any statement, and a PIVOT is MULTI, as is a COPY of one.
            if kind != "SELECT" and not (sealed and kind in ("EXPLAIN", "MULTI")):
                raise KnnlabError("SQL here cannot change the store or write files. Give a SELECT query.")
            result = db.sql(query)
            has_twins = len(set(result.columns)) < len(result.columns)
            yield result.project("*") if has_twins else result  # which renames them
        except (duckdb.Error, OSError) as error:  # Arrow's reader passes on DuckDB's errors as OSError
            raise KnnlabError(" ".join(str(error).partition("\n\nLINE")[0].split())) from None


def _lock_down(db: Connection, spill: Path | None) -> bool:
    """Read-only alone would let a query read and write other files. Returns whether it now can write none."""
    # Settings are shared with any connection of the program's own, which must stay as it is.
    state = "SELECT count = 1 AND NOT current_setting('lock_configuration') FROM duckdb_connection_count()"
    if db.execute(state).fetchall() == [(True,)]:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": spill or "",
            "enable_external_access": False,
        }
        if spill:  # DuckDB's own limit is most of the machine's memory, however much of that is free
            memory = limits.free_memory() // 3
            [(threads,)] = db.execute("SELECT current_setting('threads')").fetchall()
            settings["threads"] = min(threads, max(memory // _THREAD_BYTES, 1))
            settings["memory_limit"] = f"{memory}B"
        else:
            settings["disabled_filesystems"] = "LocalFileSystem"
        for name, value in (settings | {"lock_configuration": True}).items():
            text = str(value).replace("'", "''")
            db.execute(f"SET {name} = '{text}'")
    sealed = "SELECT current_setting('lock_configuration') AND current_setting('temp_directory') = ''"
    return db.execute(sealed).fetchall() == [(True,)]
