"""Folders that appear whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """Renaming it first leaves no half of it in place, and needs no room on a full disk."""
    _drafts().mkdir(exist_ok=True)
    shutil.rmtree(folder.rename(_drafts() / uuid.uuid4().hex), ignore_errors=True)


def discard(folder: Path) -> None:
    """Remove it, unless it is in use, as on Windows while a page maps it. The next delete tries again."""
    with suppress(PermissionError, FileNotFoundError):
        remove(folder)


def named(parent: Path, digits: int) -> list[Path]:
    """The folders in `parent` that are named by a hash of this length."""
    return [each for each in parent.glob(HEX * digits) if each.is_dir() and not each.is_symlink()]


def is_abandoned(folder: Path) -> bool:
    try:
        return folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS
    except FileNotFoundError:  # its owner has just published it
        return False


def clear_abandoned() -> None:
    """Remove what killed processes left."""
    for draft in filter(is_abandoned, named(_drafts(), 32)):
        shutil.rmtree(draft, ignore_errors=True)


def _drafts() -> Path:
    return paths.home() / "drafts"
