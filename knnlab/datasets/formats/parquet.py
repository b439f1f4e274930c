"""Parquet: ordinary tables, list columns, and Hugging Face's shards, class names and encoded images."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import stacks
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Contents, Request, Table
from knnlab.datasets.formats import arrow, images
from knnlab.datasets.refusals import check_unpacked, listing

_SPLITS = (*images.TRAIN, *images.TEST)


def holds(path: Path) -> bool:
    """A folder of shards, rather than one of images with a table of notes."""
    return (
        path.is_dir()
        and bool(_shards(path))
        and not any(f.suffix.lower() in images.SUFFIXES for f in path.glob("*/**/*"))
    )


def read(path: Path, request: Request) -> Contents:
    if path.is_file():
        return Contents(_table([path], path.name, request))
    splits: dict[str, list[Path]] = defaultdict(list)
    sets = set()
    for file in _shards(path):
        name = file.relative_to(path).with_suffix("").as_posix().lower()
        split = next((word for word in reversed(re.findall("[a-z]+", name)) if word in _SPLITS), "")
        splits[split].append(file)
        if split or "/" in name:
            sets.add(re.sub(rf"{split}/?|[^/]*$" if split else "[^/]*$", "", name).strip("/"))
    if (len(sets) > 1 and "" not in splits) or len({file.parent for file in splits.get("", ())}) > 1:
        raise KnnlabError(
            f"{path.name} holds several data sets ({listing(sorted(sets))}). Name the folder of one."
        )
    train = next(splits[word] for word in (*images.TRAIN, "", *images.TEST) if word in splits)
    test = next((splits[word] for word in images.TEST if word in splits and splits[word] is not train), [])
    if unused := [file.name for files in splits.values() if files not in (train, test) for file in files]:
        request.notes.append(f"Not used from {path.name}: {listing(unused, 3)}.")
    first = _table(train, path.name, request)
    if not test:
        return Contents(first)
    shapes = [
        column.shape[1:] for column in first.columns if isinstance(column, np.ndarray) and column.ndim > 2
    ]
    later = replace(request, shape=shapes[0], photos=first.form == "photos") if shapes else request
    return Contents(first, _table(test, f"{path.name} (test)", later))


def _shards(folder: Path) -> list[Path]:
    found = (file for depth in range(3) for file in folder.glob("[!._]*/" * depth + "[!._]*.parquet"))
    return sorted(filter(Path.is_file, found))


def _table(files: list[Path], what: str, request: Request) -> Table:
    import pyarrow as pa

    table = (
        pa.concat_tables(map(_shard, files), promote_options="permissive")
        if len(files) > 1
        else _shard(files[0])
    )
    if not table.num_rows:
        return Table([], [])
    about = (
        json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        .get("info", {})
        .get("features", {})
    )
    named = {
        name: tuple(kind["names"])
        for name, kind in about.items()
        if isinstance(kind, dict) and "names" in kind
    }
    columns, form = [], None
    for name, column in zip(table.column_names, table.columns):
        if pa.types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0:
            column = column.flatten()[column.type.get_field_index("bytes")]
        if name in request.drop and not pa.types.is_primitive(column.type):
            values: Cells = Text(
                [""], np.zeros(len(column), np.int32)
            )  # it may be of a type that nothing reads
        elif pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            rows = enumerate(column.to_pylist())
            part = stacks.stack(
                [(f"Row {row} in column {name!r} of {what}", partial(BytesIO, data)) for row, data in rows],
                request,
            )
            values, form = part.x, part.form
        else:
            values = _column(column, name, what)
        if name in named and isinstance(values, np.ndarray) and (values < 0).any():
            values = np.where(values < 0, np.nan, values)  # a hidden label
        columns.append(values)
    likely = next(iter(named)) if len(named) == 1 else None
    return Table(table.column_names, columns, likely, form=form, class_names=named)


def _shard(path: Path) -> Any:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(i) for group in groups for i in range(group.num_columns))
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_unpacked(path.name, size, path.stat().st_size)
        return file.read()


def _column(column: Any, name: str, what: str) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    shape = [len(column)]
    while pa.types.is_nested(column.type):
        lists = isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        lengths = pc.unique(pc.list_value_length(column)).to_pylist() if lists else []
        if len(lengths) != 1 or not lengths[0]:
            raise KnnlabError(
                f"Column {name!r} of {what} holds records, or lists that differ in length or are empty. Give each "
                "row as many values, or leave the column out with --drop."
            )
        shape += lengths
        column = pc.list_flatten(column)
    values = arrow.cells_of(column)
    if len(shape) == 1:
        return values
    return (values.array() if isinstance(values, Text) else values).reshape(shape)
