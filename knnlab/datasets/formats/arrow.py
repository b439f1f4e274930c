"""Arrow columns, as the CSV and Parquet readers get them, as numbers or Text."""

from contextlib import suppress
from typing import Any

from knnlab.datasets.cells import Cells, Text


def cells_of(column: Any) -> Cells:
    """Numbers stay numbers, with NaN where one is missing. Anything else becomes text."""
    import pyarrow as pa

    kind = column.type
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.uint8())  # an eighth of the memory, where it fits
    elif not pa.types.is_floating(kind) and (column.null_count or not pa.types.is_boolean(kind)):
        return text_of(column, declared=pa.types.is_dictionary(kind))
    return column.to_numpy(zero_copy_only=False)


def text_of(column: Any, declared: bool = False) -> Text:
    import pyarrow as pa

    if pa.types.is_boolean(column.type):
        return Text.of([None, False, True], column.cast(pa.int8()).fill_null(-1).to_numpy() + 1)
    coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode(null_encoding="encode")
    return Text.of(coded.dictionary.to_pylist(), coded.indices.to_numpy(), declared)
