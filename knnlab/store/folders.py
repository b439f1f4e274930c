"""Folders that appear whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knnlab.core import paths

#: KNNLAB_HOME may be a folder of the user's own, so only names that knnlab gives are ever removed.
HEX = "[0-9a-f]"
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def drafted() -> Iterator[Path]:
    """A folder to fill and then `publish`. Unless published, it is removed."""
    draft = _drafts() / uuid.uuid4().hex
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, target: Path) -> None:
    for file in draft.iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    target.parent.mkdir(exist_ok=True)
    draft.rename(target)


def remove(folder: Path) -> None:
    with drafted() as bin:
        folder.rename(bin / "removed")


def clear_abandoned() -> None:
    """Remove what killed processes left."""
    for draft in _drafts().glob(HEX * 32):
        try:
            if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(draft)
        except OSError:  # its owner has just published it
            continue


def _drafts() -> Path:
    return paths.home() / "drafts"
