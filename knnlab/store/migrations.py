"""The store's schema: what it is, and how a file is brought up to date."""

import functools
import hashlib
import re
from typing import NamedTuple

import duckdb

from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.store import faults


def _scripts(folder: str) -> list[str]:
    return [
        file.read_text(encoding="utf-8") for file in sorted((paths.BUNDLE / "sql" / folder).glob("*.sql"))
    ]


_MIGRATIONS, _VIEWS = _scripts("migrations"), _scripts("views")
FORMAT = len(_MIGRATIONS)
#: The tables whose rows each belong to a run.
RUN_TABLES = re.findall(r"CREATE TABLE (\w+) \(\s*run_id\b", "".join(_MIGRATIONS))


def stored_format(db: duckdb.DuckDBPyConnection) -> int:
    """Refuses a newer or damaged store."""
    try:
        [(stored,)] = db.execute("SELECT format FROM store_info").fetchall()
    except (duckdb.Error, ValueError) as error:
        raise faults.damaged(error) from None
    if stored > FORMAT:
        raise KnnlabError(
            f"The store in {paths.home()} has format {stored}, from a newer knnlab; this one reads up to "
            f"{FORMAT}. Upgrade knnlab, or set KNNLAB_HOME to another folder."
        )
    return stored


def is_current(db: duckdb.DuckDBPyConnection) -> bool:
    """Whether the store has today's format, and today's views."""
    if stored_format(db) < FORMAT:
        return False
    try:
        return db.execute("SELECT views_digest()").fetchall() == [(_views_digest(),)]
    except duckdb.CatalogException:
        return False


def _views_digest() -> str:
    return hashlib.sha256("".join(_VIEWS).encode()).hexdigest()[:16]


def migrate(db: duckdb.DuckDBPyConnection, stored: int) -> None:
    """From format `stored` to today's, whole or not at all. Views hold no data, so they are just replaced."""
    db.begin()
    for script in (*_MIGRATIONS[stored:], *_VIEWS):
        db.execute(script)
    if stored == 1:
        from knnlab.store import upgrade

        upgrade.fill(db)
    db.execute(f"CREATE OR REPLACE MACRO views_digest() AS '{_views_digest()}'")
    db.execute(f"UPDATE store_info SET format = {FORMAT}")
    db.commit()
    db.checkpoint()


class SchemaColumn(NamedTuple):
    name: str
    type: str
    about: str


class SchemaTable(NamedTuple):
    name: str
    about: str
    columns: list[SchemaColumn]


@functools.cache
def schema() -> list[SchemaTable]:
    """Every table and view, as the scripts describe them: `runs` first, and the bookkeeping last."""
    with duckdb.connect() as db:
        migrate(db, 0)
        tables = db.execute("""
            SELECT table_name, t.comment, list([column_name, lower(data_type), c.comment] ORDER BY column_index)
            FROM duckdb_columns() c JOIN (
                SELECT table_name, comment FROM duckdb_tables()
                UNION ALL SELECT view_name, comment FROM duckdb_views()
            ) t USING (table_name)
            WHERE NOT internal GROUP BY 1, 2 ORDER BY table_name = 'store_info', min(table_oid)
        """).fetchall()
    return [SchemaTable(name, about, [SchemaColumn(*row) for row in rows]) for name, about, rows in tables]
