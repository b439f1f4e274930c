"""The one rule that spells labels as text, and orders classes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets.refusals import reading

# An exponent needs its sign, as programs write it: 1e+03 is a number, but 1e3 may be a code.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]\d{1,3})?", re.ASCII)


def spell(label: object) -> str:
    """A label as text. A number has one spelling, so 3, 3.0, "3" and "03" are all "3"."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
    if not _NUMBER.fullmatch(text):
        return unicodedata.normalize("NFC", storable(text))  # macOS spells accents in folder names apart
    digits = f"{Decimal(text):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, and that no table can store. They become escapes."""
    return text.encode(errors="backslashreplace").decode()


def distinct(labels: Any, what: str, names: Sequence[str] = ()) -> tuple[list[str], np.ndarray]:
    """Return the text of each distinct label, and each row's position in that list.

    `names` replace the labels 0, 1, ...
    """
    with reading(f"The label list of {what}", "numbers or text"):
        labels = _one_per_row(_as_array(labels), what)
        if labels.dtype.kind == "O":  # mixed types cannot be sorted
            seen: dict[object, int] = {}
            rows = np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)
            values = np.fromiter(seen, dtype=object)
        else:
            values, rows = np.unique(labels, return_inverse=True)
    limits.at_most(len(values), limits.MAX_CLASSES, f"classes in {what}", "Check which column is the label.")
    texts = ["" if _is_missing(value) else spell(value) for value in values]
    if len(texts) > max(20, len(rows) / 2) and all(map(_NUMBER.fullmatch, texts)) and "." in "".join(texts):
        raise KnnlabError(
            f"The labels of {what} are measurements such as {texts[0]}, not classes. Name the column of "
            "classes with --label."
        )
    if "" in texts:
        row = np.argmax(np.array([not text for text in texts])[rows])
        raise KnnlabError(f"{what} has no label at row {row} (counting from 0). Fill it in or drop the row.")
    _check_codes(values, texts, what)
    renamed = {str(number): name for number, name in enumerate(names)}
    return [renamed.get(text, text) for text in texts], rows


def ordered(texts: Iterable[str], names: Sequence[str] = ()) -> tuple[str, ...]:
    """Classes, lowest first: `names` in their own order, numbers in numeric order, then text."""
    found = set(texts)
    numbers = set(filter(_NUMBER.fullmatch, found))
    named = [name for name in names if name in found]
    return (*named, *sorted(numbers, key=Decimal), *sorted(found - numbers - set(named)))


def _check_codes(values: np.ndarray, texts: list[str], what: str) -> None:
    """1.1 and 1.10, or 1 and 01, in one list may be one number or two codes, and merging them would hide errors."""
    typed: dict[str, str] = {}
    for value, text in zip(values, texts):
        if isinstance(value, str) and _NUMBER.fullmatch(text):
            spelling = re.sub(r"\.0*$", "", value.strip())  # programs write 3.0 for 3
            first = typed.setdefault(text, spelling)
            if first != spelling:
                raise KnnlabError(
                    f"{what} has the labels {first!r} and {spelling!r}, which are one number. Spell them "
                    "alike if they are one class, or put a letter before every label if they are two."
                )


def _is_missing(label: object) -> bool:
    return label is None or (not isinstance(label, str) and str(label) in ("nan", "<NA>", "NaT"))


def _one_per_row(labels: np.ndarray, what: str) -> np.ndarray:
    if labels.ndim == 1:
        return labels
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim == 2 and labels.size and labels.dtype.kind in "buif":
        ones = labels == 1
        if (ones.sum(axis=1) == 1).all() and (ones | (labels == 0)).all():
            return ones.argmax(axis=1)
    raise KnnlabError(f"The labels of {what} have shape {labels.shape}. Give one label for each sample.")


def _as_array(labels: Any) -> np.ndarray:
    array = np.asarray(labels)
    # NumPy would turn a NaN among strings into the text "nan".
    return np.asarray(labels, dtype=object) if array.dtype.kind == "U" and array is not labels else array
