"""Arrow columns, as the CSV and Parquet readers get them, as NumPy arrays."""

from contextlib import suppress
from typing import Any

import numpy as np


def to_numpy(column: Any) -> np.ndarray:
    """Numbers stay numbers, with NaN where one is missing. Anything else becomes text or None."""
    import pyarrow as pa

    kind = column.type
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.uint8())  # an eighth of the memory, where it fits
    elif pa.types.is_binary(kind):  # what the CSV reader makes of text that is not UTF-8
        return np.array([value.decode() for value in column.to_pylist()], dtype=object)
    elif not (pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        column = column.cast(pa.string())
    return column.to_numpy(zero_copy_only=False)
