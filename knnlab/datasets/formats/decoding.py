"""A file's bytes, unpacked, and its text."""

import bz2
import gzip
import lzma
from pathlib import Path
from typing import IO, Any

from knnlab.core.errors import KnnlabError
from knnlab.datasets.refusals import check_fits, check_unpacked

PACKED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK = 1 << 23


def bare(path: Path) -> Path:
    """The path without the suffix of its packing."""
    return path.with_suffix("") if path.suffix.lower() in PACKED else path


def opened(path: Path) -> IO[bytes]:
    return PACKED[path.suffix.lower()].open(path) if bare(path) != path else path.open("rb")


def unpacked(path: Path) -> bytes:
    """The size is counted, since the one that gzip records wraps at 4 GB and can lie."""
    size, packed, chunks = 0, path.stat().st_size, []
    check_fits(path.name, 3 * packed)
    with opened(path) as file:
        while chunk := file.read(max(_CHUNK, packed)):
            size += len(chunk)
            check_unpacked(path.name, size, packed)
            chunks.append(chunk)
    return b"".join(chunks)


def decoded(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Left to choose, it takes short Windows-1252 files for other encodings, and some UTF-8 for Windows-1252.
    readings = from_bytes(unpacked(path), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    found = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if found is None or str(found).count("\0", 0, 1000) > 3:
        raise KnnlabError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Check that it is what its name says, "
            "or save it again in UTF-8."
        )
    return str(found).removeprefix("\ufeff")
