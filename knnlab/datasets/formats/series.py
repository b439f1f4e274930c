"""The UCR archive's time series: NAME_TRAIN and NAME_TEST, a row for each series, with the label first."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from knnlab.core.errors import KnnlabError
from knnlab.datasets import columns, numerals, roles, tables
from knnlab.datasets.contents import Contents, Part, Request, Table
from knnlab.datasets.formats import delimited
from knnlab.datasets.refusals import listing

ADVICE = "For time series, give the UCR archive's NAME_TRAIN.tsv or NAME_TRAIN.txt, or a table with a row for each."
OTHER_SUFFIXES = (".ts", ".tsf")

_NAME = re.compile(r"(.+)_(TRAIN|TEST)(\.tsv|\.txt|\.ts|)")
_PREFERRED = (".tsv", ".txt", "", ".ts")


def holds(path: Path) -> bool:
    return (
        bool(_training_files(path) if path.is_dir() else _NAME.fullmatch(path.name))
        or path.suffix in OTHER_SUFFIXES
    )


def read(path: Path, request: Request) -> Contents:
    if folder := path.is_dir():
        files = _training_files(path)
        if len(files) > 1:
            raise KnnlabError(
                f"{path.name} holds several sets of series ({listing(f.name for f in files)}). Name one."
            )
        [path] = files
    if path.suffix in OTHER_SUFFIXES:
        raise KnnlabError(f"{path.name} is in a format of series that is not read. {ADVICE}")
    train = _part(path, request)
    test = path.with_name(_NAME.sub(r"\1_TEST\3", path.name))
    if test == path or not test.is_file() or not (folder or (isinstance(train, Part) and not request.like)):
        return Contents(train)
    request.notes.append(f"{test.name} is the test split.")
    return Contents(train, _part(test, request))


def _training_files(folder: Path) -> list[Path]:
    """One for each set, where the archive gives it in several formats."""
    files = [
        file for file in sorted(folder.glob("[!.]*_TRAIN*")) if _NAME.fullmatch(file.name) and file.is_file()
    ]
    files.sort(key=lambda file: _PREFERRED.index(file.suffix), reverse=True)
    return sorted({file.stem: file for file in files}.values())


def _part(path: Path, request: Request) -> Part | Table:
    """A file of such a name is a table after all if it has a header or text, or if its columns are chosen."""
    table = delimited.read(path, request)
    chosen = request.drop or request.keep or request.category or request.group not in (None, "none")
    if (
        request.like
        or chosen
        or request.label not in (None, "first", "0")
        or not roles.are_positions(table.names)
    ):
        return table
    if len(table.names) < 2 or not all(
        isinstance(numerals.glimpse(column), np.ndarray) for column in table.columns[1:]
    ):
        return table
    part = columns.samples(table, table.names[1:], (), path.name, request)
    if part.x.dtype.kind == "f" and math.isnan(part.x.sum()):
        raise KnnlabError(
            f"The series in {path.name} have gaps, or differ in length. Fill them to one length."
        )
    return replace(part, labels=tables.labels_of(table, "0", path.name), form="series", label_column="0")
