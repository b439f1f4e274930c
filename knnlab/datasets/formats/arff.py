"""ARFF, as Weka defines it. liac-arff parses it, once each line is in the narrower form that it takes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import cells
from knnlab.datasets.cells import Cells, Text
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import decoding, series
from knnlab.datasets.refusals import check_fits

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_WORD = re.compile(rf"{_QUOTED}|[^,\s]+")
_CELL = re.compile(rf"{_QUOTED}|[^,\s](?:[^,]*[^,\s])?")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_UNTIDY = re.compile(r"""[\s'"]""")


def read(path: Path, request: Request) -> Table:
    import arff

    content = decoding.decoded(path)
    check_fits(path.name, 8 * len(content))
    names: list[str] = []
    found = arff.load(_lines(content, names, path.name), encode_nominal=True, return_type=arff.DENSE_GEN)
    kinds = [kind for _, kind in found["attributes"]]
    dtype = np.dtype([("", object if kind == "STRING" else float) for kind in kinds])
    rows = np.fromiter(map(tuple, found["data"]), dtype)
    pointed = re.search(r"\d\.0*\s*(,|$)", content[content.lower().find("\n@data") :], re.M) is not None
    return Table(
        names,
        [_column(rows[field], kind, pointed) for field, kind in zip(dtype.names or (), kinds)],
        names[-1],
    )


def _column(values: np.ndarray, kind: Any, pointed: bool) -> Cells:
    """Whole numbers are integers, as in a CSV file, unless the file writes them with a point."""
    if isinstance(kind, list):
        return Text.of([None, *kind], np.nan_to_num(values + 1).astype(np.intp), declared=True)
    if kind == "STRING":
        return cells.text_of(values)
    whole = not pointed and (abs(values) < 2**53).all() and not cells.has_fractions(values)
    return values.astype(np.int64) if whole else values.copy()


def _lines(content: str, names: list[str], what: str) -> Iterator[str]:
    """Commas for tabs and spaces, no comments, dates as text. The attributes' names go to `names`."""
    yield "@relation data"
    for line in re.split(r"[\r\n]+", content):
        line = (_BEFORE_COMMENT.findall(line)[0] if "%" in line else line).strip()
        if match := _ATTRIBUTE.match(line):
            names.append(match[1].strip("'\""))
            yield f"@attribute a{len(names)} {_kind(match[2], what)}"
        elif line.startswith("{") or not _UNTIDY.search(line):
            yield line
        elif not line.startswith("@"):
            words = _WORD.findall(line)
            yield _joined(words if len(words) == len(names) else _CELL.findall(line))


def _kind(declared: str, what: str) -> str:
    if declared.startswith("{"):
        inner = declared.strip("{}")
        return "{" + _joined((_CELL if "," in re.sub(_QUOTED, "", inner) else _WORD).findall(inner)) + "}"
    kind = re.split(r"\W", declared.lower())[0]
    if kind == "relational":
        raise KnnlabError(f"{what} has a relational attribute, which is not read. {series.ADVICE}")
    return {"date": "string", "integer": "numeric"}.get(kind, kind)


def _joined(values: list[str]) -> str:
    return ",".join(
        value if value[0] in "'\"" or not _UNTIDY.search(value) else repr(value) for value in values
    )
