"""Hand each kind of source to its reader."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from knnlab.core.errors import KnnlabError
from knnlab.datasets import builtin, matching, tables
from knnlab.datasets.contents import Contents, Part, Request, Table
from knnlab.datasets.formats import (
    arff,
    decoding,
    delimited,
    idx,
    images,
    in_memory,
    libsvm,
    named_arrays,
    parquet,
    series,
    workbook,
)
from knnlab.datasets.refusals import reading


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, Request], Contents | Table]
    suffixes: tuple[str, ...] = ()
    holds: Callable[[Path], bool] | None = None  #: recognises a folder, or a file that no suffix gives away
    packed: bool = False  #: it may be packed too, as .csv.gz is

    def recognises(self, path: Path) -> bool:
        name = (decoding.bare(path) if self.packed else path).name.lower()
        return (path.is_file() and name.endswith(self.suffixes)) or bool(self.holds and self.holds(path))


#: The first format that recognises a path reads it.
FORMATS = {
    "IDX": Format(idx.read, (".idx", ".idx3-ubyte"), idx.holds),
    "NumPy": Format(named_arrays.read_numpy, (".npz", ".npy"), named_arrays.holds_npy),
    "HDF5": Format(named_arrays.read_hdf5, (".h5", ".hdf5")),
    "Parquet": Format(parquet.read, (".parquet", ".pq"), parquet.holds),
    "Excel": Format(workbook.read, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    "ARFF": Format(arff.read, (".arff",), packed=True),
    "libsvm": Format(libsvm.read, (".libsvm", ".svm", ".svmlight"), libsvm.holds, packed=True),
    "UCR series": Format(series.read, ("_TRAIN.tsv",), series.holds),
    "CSV": Format(delimited.read, (".csv", ".tsv", ".txt", ".data", ".dat", ".tab", ".test"), packed=True),
    "images": Format(images.read, (".zip", *images.SUFFIXES), Path.is_dir),
}


def is_builtin(source: Any) -> bool:
    return isinstance(source, str) and source in builtin.BUILTIN


def located(source: str | PathLike[str]) -> Path:
    """The path that a user means. Windows copies one in quotes, and a ~ that names no home stays as it is."""
    given = os.fspath(source)
    if not os.path.lexists(given):
        given = given.strip()
        if len(given) > 2 and given[0] + given[-1] in ('""', "''", "“”"):
            given = given[1:-1]
    return Path(os.path.expanduser(given))  # noqa: PTH111


def name_of(source: Any) -> str:
    if isinstance(source, str | PathLike):
        return located(source).name or located(source).resolve().name
    return "dataframe" if in_memory.is_frame(source) else "arrays"


def as_part(found: Part | Table, what: str, request: Request) -> Part:
    """A table's columns are given their roles, which are those of the training table if there is one."""
    like = request.like
    if isinstance(found, Table):
        return matching.matched(found, like, what, request) if like else tables.labelled(found, what, request)
    if like and like.levels and not found.levels:  # plain rows, for a table with categories
        with reading(what, "a table"):
            table = in_memory.table(found.x)
        return replace(matching.matched(table, like, what, request, explicit=True), labels=found.labels)
    return found


def read(source: Any, request: Request) -> Contents:
    found = _read(source, request)
    return Contents(found) if isinstance(found, Table) else found


def _read(source: Any, request: Request) -> Contents | Table:
    if is_builtin(source):
        return builtin.read(source, request)
    if not isinstance(source, str | PathLike):
        with reading("The data", "arrays or a table"):
            return in_memory.read(source, request)
    with reading(str(source), "data"):
        path = located(source)
        if not str(source).strip() or not path.exists():
            home = " For your home folder, start with ~/." if str(path).startswith("~") else ""
            raise KnnlabError(
                f"There is no file or folder {str(source)!r}. Give a path, or one of "
                f"{', '.join(builtin.BUILTIN)}.{home}"
            )
        if path.is_file() and not path.stat().st_size:
            raise KnnlabError(f"{path.name} is empty. Save or download it again.")
        for kind, form in FORMATS.items():
            if form.recognises(path):
                with reading(name_of(path), kind):
                    return form.read(path.absolute(), request)
    known = ", ".join(f"{kind} ({form.suffixes[0]})" for kind, form in FORMATS.items())
    raise KnnlabError(
        f"The name {path.name} does not tell a known format. Save or export the data as one of {known}."
    )
