"""The sparse text format of libsvm and SVMlight."""

import math
import re
from io import BytesIO
from pathlib import Path

from knnlab.core import limits
from knnlab.datasets import roles
from knnlab.datasets.contents import Contents, Part, Request
from knnlab.datasets.formats import decoding
from knnlab.datasets.refusals import check_fits


def holds(path: Path) -> bool:
    """Such files go by any name, .txt or none."""
    if not path.is_file() or decoding.bare(path).suffix.lower() in (".csv", ".tsv"):
        return False
    with decoding.opened(path) as file:
        return bool(re.match(rb"(#.*\n)*[-+.\d]+ +\d+:[-+.\deE]+\s", file.read(1000)))


def read(path: Path, request: Request) -> Contents:
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(BytesIO(decoding.unpacked(path)), zero_based=True)
    # Zeros are not written, so a file shows neither its first index nor its last for certain.
    # The columns are named by index, and test data takes the range of the training data.
    if request.like and (known := request.like.columns) and roles.are_positions(known):
        start, stop = int(known[0]), int(known[-1]) + 1
        if ((x.indices < start) | (x.indices >= stop)).any():
            request.notes.append(f"Features of {path.name} that no training sample has were left out.")
    else:
        start = 0 if (x.indices == 0).any() else 1
        stop = max(x.shape[1], start + math.prod(request.shape or (1,)))
    limits.at_most(stop - start, limits.MAX_VALUES_PER_SAMPLE, f"features in {path.name}", "Keep fewer.")
    check_fits(path.name, 8 * x.shape[0] * stop)
    x.resize(x.shape[0], stop)
    return Contents(Part(x[:, start:].toarray(), y, columns=tuple(map(str, range(start, stop)))))
