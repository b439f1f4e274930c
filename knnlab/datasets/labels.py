"""Spell labels as text, tell which spellings are one class, and order the classes."""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from knnlab.core import limits
from knnlab.core.errors import KnnlabError
from knnlab.datasets.cells import NUMBER, Text, spell, text_of
from knnlab.datasets.refusals import listing, reading

_RARER = 5  # a spelling this many times rarer than another is a slip


def spelt(labels: Any, what: str, names: Sequence[str] = ()) -> Text:
    """Each sample's label, or "" where it has none. `names` replace the labels 0, 1, ..."""
    if not isinstance(labels, Text):
        with reading(f"The label list of {what}", "numbers or text"):
            labels = text_of(_one_per_row(_as_array(labels), what))
    limits.at_most(
        len(labels.values), limits.MAX_CLASSES, f"classes in {what}", "Check which column is the label."
    )
    texts = apart(labels.values)
    if not labels.declared and (codes := [text for text in texts if text != spell(text)]):
        first, second, *_ = (text for text in dict.fromkeys(texts) if spell(text) == spell(codes[0]))
        raise KnnlabError(
            f"{what} has the labels {first!r} and {second!r}, which are one number. Spell them "
            "alike if they are one class, or put a letter before every label if they are two."
        )
    renamed = {str(number): name for number, name in enumerate(names)}
    if not set(string.punctuation.replace("?", "")) & set(texts):  # among other marks, it is a class
        renamed["?"] = ""
    return labels.respelt(renamed.get(text, text) for text in texts)


def apart(values: Sequence[str]) -> list[str]:
    """The values' spellings. But 1.1 and 1.10, or 1 and 01, in one list may be two codes, and stay as typed."""
    texts = list(map(spell, values))
    plain = [
        re.sub(r"\.0*$", "", value) if NUMBER.fullmatch(text) else text for value, text in zip(values, texts)
    ]
    forms = Counter(text for text, _ in set(zip(texts, plain)))
    return [text if forms[text] == 1 else typed for text, typed in zip(texts, plain)]


def loosely(text: str) -> str:
    """Without letter case, full-width forms and a last full stop. The case of a single letter counts."""
    bare = unicodedata.normalize("NFKC", text).rstrip(".") or text
    return bare.casefold() if len(bare) > 1 else bare


def _variants(files: Sequence[Text]) -> dict[str, str]:
    """The usual spelling of each label that is a rare spelling of it, or another file's."""
    counts = [Counter(dict(zip(labels.values, labels.counts.tolist()))) for labels in files]
    usual: dict[str, list[str]] = defaultdict(list)
    found = {}
    for text in dict.fromkeys(text for count in counts for text, _ in count.most_common()):
        rivals = sorted(usual[loosely(text)], key=lambda other: other.rstrip(".") != text.rstrip("."))
        same = (
            other for other in rivals if all(not n[other] or _RARER * n[text] <= n[other] for n in counts)
        )
        if (other := next(same, None)) is None:
            usual[loosely(text)].append(text)
        else:
            found[text] = other
    return found


def merged(files: Sequence[Text], what: str, notes: list[str]) -> list[Text]:
    """Rare spellings, and those of another file, take the usual one."""
    usual = _variants(files)
    if usual:
        notes.append(f"In {what}, {listing(usual)} counted as {listing(usual.values())}.")
    return [text.respelt(usual.get(value, value) for value in text.values) for text in files]


def check_classes(labels: Text, what: str) -> None:
    texts = [text for text in labels.values if text]
    if len(texts) > max(20, len(labels) / 2) and all(map(NUMBER.fullmatch, texts)) and "." in "".join(texts):
        raise KnnlabError(
            f"The labels of {what} are measurements such as {texts[0]}. Give classes in their place."
        )


def ordered(texts: Iterable[str], names: Sequence[str] = ()) -> tuple[str, ...]:
    """Classes, lowest first: `names` in their own order, numbers in numeric order, then text."""
    found = set(texts)
    named = [name for name in dict.fromkeys(names) if name in found]
    rest = sorted(found.difference(named))
    numbers = sorted(filter(NUMBER.fullmatch, rest), key=Decimal)
    return (*named, *numbers, *(text for text in rest if not NUMBER.fullmatch(text)))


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
    if hasattr(labels, "filled") and np.ma.is_masked(labels):
        return np.array(labels.tolist(), dtype=object)
    array = np.asarray(labels)
    # NumPy would turn a NaN among strings into the text "nan".
    return np.asarray(labels, dtype=object) if array.dtype.kind == "U" and array is not labels else array
