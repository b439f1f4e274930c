"""ARFF, as Weka and OpenML write it: a list of attributes, then CSV.

SciPy's reader takes neither text attributes nor non-ASCII labels, so pandas reads the rows.
"""

import re
from pathlib import Path

from knnlab.core.errors import KnnlabError
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import in_memory
from knnlab.datasets.refusals import check_fits

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.I)


def read(path: Path, request: Request) -> Table:
    import pandas as pd

    check_fits(path.name, 8 * path.stat().st_size)
    names = []
    with path.open(encoding="utf-8-sig") as file:
        for line in file:
            if match := _ATTRIBUTE.match(line):
                names.append(match[1].strip("'\""))
            elif line.strip().lower().startswith("@data"):
                break
        else:
            raise ValueError("it has no @data line")
        rows = pd.read_csv(
            file, header=None, comment="%", quotechar="'", escapechar="\\", skipinitialspace=True,
            na_values=["?"], keep_default_na=False, low_memory=False,
        )  # fmt: skip
    if str(rows.iat[0, 0]).startswith("{"):
        raise KnnlabError(f"{path.name} is sparse ARFF, which is not read. Save it as dense ARFF or libsvm.")
    if rows.shape[1] != len(names):
        raise ValueError(f"it declares {len(names)} attributes, but its rows have {rows.shape[1]} values")
    return Table(names, in_memory.table(rows.replace(r'^"(.*)"\s*$', r"\1", regex=True)).columns, names[-1])
