"""How readers say no."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from knnlab.core import limits
from knnlab.core.errors import KnnlabError


class Undecided(KnnlabError):
    """The user must name a column of a table. A page can offer `columns` in a menu."""

    columns: tuple[str, ...] = ()


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line that names the file."""
    try:
        yield
    except KnnlabError:
        raise
    except MemoryError:
        raise KnnlabError(
            f"{name} asks for more memory than is free. Check that it is whole, or use a part of it."
        ) from None
    except UnicodeDecodeError:
        raise KnnlabError(f"{name} is not UTF-8 text. Save it as {kind} in UTF-8.") from None
    except Exception as error:  # no parser documents all that damaged bytes make it raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise KnnlabError(
            f"{name} cannot be read as {kind} ({cause}). Check that it is whole, and is what its name says."
        ) from error


def check_unpacked(name: str, size: float, packed: int) -> None:
    """Refuse a file of `packed` bytes that unpacks to `size`, if it is a bomb or does not fit."""
    if size > max(limits.MAX_UNPACKED_BYTES, limits.MAX_UNPACKED_RATIO * packed):
        raise KnnlabError(
            f"{name} unpacks to {size / 1e9:,.1f} GB or more, past the limit of {limits.MAX_UNPACKED_RATIO} "
            "times its own size. If you trust it, store it uncompressed."
        )
    check_fits(name, size)


def check_fits(name: str, size: float) -> None:
    limits.need_memory(
        size, f"Reading {name}", "Use a part of it, or a folder of .npy files, which is mapped."
    )


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few of many names, for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def unlabelled(name: str) -> str:
    return f"The test samples of {name} have no labels, so they are not used."
