"""Deleting runs, and the files that only they used."""

from collections.abc import Sequence

from knnlab.core import paths
from knnlab.store import access, backlog, catalog, folders, migrations, space, uploads
from knnlab.store.connection import Connection
from knnlab.store.records import Run


def delete(refs: Sequence[catalog.RunRef]) -> list[Run]:
    """Delete runs, all or none, and free their space."""
    with access.writing() as db:
        doomed = list(dict.fromkeys(catalog.find_one(db, ref) for ref in refs))
        with space.released():
            _delete_rows(db, doomed)
            _delete_files(db, doomed)
            space.give_back(db)
        backlog.retry_soon()
    return doomed


def _delete_rows(db: Connection, doomed: list[Run]) -> None:
    ids = ", ".join(str(run.run_id) for run in doomed) or "NULL"
    db.execute("SET max_vacuum_tasks = 0")  # merging what stays would need room
    db.begin()
    for table in migrations.RUN_TABLES:
        [(count,)] = db.execute(f"DELETE FROM {table} WHERE run_id IN ({ids})").fetchall()
        if table in space.BIG_TABLES:
            db.execute(f"UPDATE store_info SET deleted_rows = deleted_rows + {count}")
    db.execute("DELETE FROM files WHERE data_id NOT IN (SELECT data_id FROM runs)")
    db.commit()
    db.checkpoint()


def _delete_files(db: Connection, doomed: list[Run]) -> None:
    used = {data_id for (data_id,) in db.execute("SELECT DISTINCT data_id FROM runs").fetchall()}
    used |= {row["data_id"] for row in backlog.described()}
    gone = {run.data_id for run in doomed}
    # What has no run yet may be about to get one, so it is given time.
    for folder in folders.named(paths.home() / "embeddings", 20):
        if folder.name not in used and (folder.name in gone or folders.is_abandoned(folder)):
            folders.discard(folder)
    for folder in folders.named(paths.home() / "samples", 20):
        if folder.name not in used and (folder / "about.json").exists():
            folders.discard(folder)
    uploads.drop_unused(db, doomed)
    folders.clear_abandoned()
