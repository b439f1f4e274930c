"""Hand each kind of source to its reader."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from knnlab.core.errors import KnnlabError
from knnlab.datasets import builtin, matching, tables
from knnlab.datasets.contents import Contents, Part, Request, Table
from knnlab.datasets.formats import arff, delimited, idx, images, in_memory, libsvm, named_arrays, parquet
from knnlab.datasets.refusals import reading


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, Request], Contents | Table]
    suffixes: tuple[str, ...] = ()
    holds: Callable[[Path], bool] | None = None  #: recognises a folder, or a file that no suffix gives away


#: The first format that recognises a path reads it.
FORMATS = {
    "IDX": Format(idx.read, (".idx", ".idx3-ubyte"), idx.holds),
    "NumPy": Format(named_arrays.read_numpy, (".npz", ".npy"), named_arrays.holds_npy),
    "HDF5": Format(named_arrays.read_hdf5, (".h5", ".hdf5")),
    "Parquet": Format(parquet.read, (".parquet", ".pq")),
    "ARFF": Format(arff.read, (".arff",)),
    "libsvm": Format(libsvm.read, (".libsvm", ".svm", ".svmlight"), libsvm.holds),
    "CSV": Format(delimited.read, (".csv", ".tsv", ".txt", ".data", ".csv.gz", ".tsv.gz")),
    "images": Format(images.read, (".zip", *images.SUFFIXES), Path.is_dir),
}


def is_builtin(source: Any) -> bool:
    return isinstance(source, str) and source in builtin.BUILTIN


def name_of(source: Any) -> str:
    if isinstance(source, str | PathLike):
        return Path(source).name or Path(source).resolve().name
    return "dataframe" if in_memory.is_frame(source) else "arrays"


def read(source: Any, request: Request) -> Contents:
    found = read_raw(source, request)
    return Contents(as_part(found, name_of(source), request)) if isinstance(found, Table) else found


def as_part(found: Part | Table, what: str, request: Request) -> Part:
    """A table's columns are given their roles, which are those of the training table if there is one."""
    if request.like and request.like.levels and isinstance(found, Part) and not found.levels:
        with reading(what, "a table"):
            table = in_memory.table(found.x)
        return replace(
            matching.matched(table, request.like, what, request, explicit=True), labels=found.labels
        )
    if isinstance(found, Part):
        return found
    return (
        matching.matched(found, request.like, what, request)
        if request.like
        else tables.labelled(found, what, request)
    )


def read_raw(source: Any, request: Request) -> Contents | Table:
    """What the source's reader finds, before a table's columns are given their roles."""
    if is_builtin(source):
        return builtin.read(source, request)
    if not isinstance(source, str | PathLike):
        with reading("The data", "arrays or a table"):
            return in_memory.read(source, request)
    with reading(str(source), "data"):
        path = Path(source).expanduser()
        if not source or not path.exists():
            raise KnnlabError(
                f"There is no file or folder {str(source)!r}. Give a path, or one of "
                f"{', '.join(builtin.BUILTIN)}."
            )
        if path.is_file() and not path.stat().st_size:
            raise KnnlabError(f"{path.name} is empty. Save or download it again.")
        for kind, form in FORMATS.items():
            if (path.is_file() and path.name.lower().endswith(form.suffixes)) or (
                form.holds and form.holds(path)
            ):
                with reading(name_of(path), kind):
                    return form.read(path.absolute(), request)
    known = ", ".join(f"{kind} ({form.suffixes[0]})" for kind, form in FORMATS.items())
    raise KnnlabError(
        f"The name {path.name} does not tell a known format. Rename or save it as one of {known}."
    )
