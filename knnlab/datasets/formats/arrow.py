"""Arrow columns, as the CSV and Parquet readers get them, as numbers or Text."""

from contextlib import suppress
from typing import Any

import numpy as np

from knnlab.datasets.cells import Cells, Text


def cells_of(column: Any) -> Cells:
    """Numbers stay numbers, with NaN where one is missing. Anything else becomes text."""
    import pyarrow as pa

    kind = column.type
    if pa.types.is_null(kind):
        return np.full(len(column), np.nan)
    if pa.types.is_boolean(kind):
        values = _numbers(column.cast(pa.uint8()))
        if not column.null_count:
            return values.view(bool)
        return Text.of([None, False, True], np.nan_to_num(values + 1).astype(np.intp))
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.uint8())  # an eighth of the memory, where it fits
    elif not pa.types.is_floating(kind):
        return text_of(column, declared=pa.types.is_dictionary(kind))
    return _numbers(column)


def text_of(column: Any, declared: bool = False) -> Text:
    import pyarrow as pa

    coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode(null_encoding="encode")
    return Text.of(coded.dictionary.to_pylist(), np.from_dlpack(coded.indices), declared)


def _numbers(column: Any) -> np.ndarray:
    """Arrow's own `to_numpy` imports pandas, which takes longer than reading most tables."""
    import pyarrow as pa

    array = column.combine_chunks()
    present = np.from_dlpack(array.drop_null())
    if not array.null_count:
        return present
    values = np.full(len(array), np.nan, present.dtype if present.dtype.kind == "f" else float)
    values[np.from_dlpack(array.is_valid().cast(pa.uint8())).view(bool)] = present
    return values
