"""Parquet: ordinary tables, list columns, and Hugging Face's columns of encoded images."""

from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from knnlab.core.errors import KnnlabError
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import arrow, images
from knnlab.datasets.refusals import check_unpacked


def read(path: Path, request: Request) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(i) for group in groups for i in range(group.num_columns))
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_unpacked(path.name, size, path.stat().st_size)
        table = file.read()
    if not table.num_rows:
        return Table([], [])
    what = [f"column {name!r} of {path.name}" for name in table.column_names]
    return Table(table.column_names, [_column(*pair, request) for pair in zip(table.columns, what)])


def _column(column: Any, what: str, request: Request) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0:
        column = pc.struct_field(column, "bytes")
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        rows = enumerate(column.to_pylist())
        return images.stack([(f"Row {row} in {what}", partial(BytesIO, data)) for row, data in rows], request)
    shape = [len(column)]
    while (
        pa.types.is_list(column.type)
        or pa.types.is_large_list(column.type)
        or pa.types.is_fixed_size_list(column.type)
    ):
        lengths = pc.unique(pc.list_value_length(column)).to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            raise KnnlabError(
                f"The lists in {what} differ in length or are empty. Give each row as many values."
            )
        shape += lengths
        column = pc.list_flatten(column)
    values = arrow.cells_of(column)
    if len(shape) == 1:
        return values
    return (values.array() if isinstance(values, Text) else values).reshape(shape)
