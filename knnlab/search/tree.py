"""Order coded references so that each panel holds like ones, with a box round it: a k-d tree, kept flat.

Panels p and q share a subtree of 2^b panels if p ^ q < 2^b. Each boundary between two panels is one split.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from knnlab.core import parallel
from knnlab.core.jit import kernel
from knnlab.search.codes import Coded
from knnlab.search.lists import select
from knnlab.search.tiles import PANEL
from knnlab.search.words import transpose

BRANCH = 32  #: panels under one larger box
ROW_BITS = 2**32 - 1  #: a key is a float's bits, then a row
_JUDGES = 16  #: rows whose spread picks a split's axis


class Tree(NamedTuple):
    codes: np.ndarray  #: (panels, words, PANEL)
    rows: np.ndarray  #: (panels * PANEL,) which row each lane codes, or -1
    boxes: np.ndarray  #: (panels + branches, 2, leading) lowest and highest leads
    axes: np.ndarray  #: (panels,) the lead that splits this panel from the one before
    cuts: np.ndarray  #: (panels,) and where
    twins: np.ndarray  #: (samples,) the next sample with the same values, or -1. Only the first has a lane
    slack: float  #: the largest of the codes'


def build(x: np.ndarray, coded: Coded, each: Callable) -> Tree:
    """Order the codes of the samples `x`. `each` maps work over items, on all cores or on this one."""
    leads, words = coded.leads, coded.codes.shape[1]
    twins, keys, table = (
        np.full(len(x), -1, np.int32),
        np.empty(len(leads), np.int64),
        np.full(min(2 * len(x), 2**16), -1),
    )
    keys = keys[: _distinct(x.view(np.uint8), coded.codes, table, twins, keys)]
    panels = -(-len(keys) // PANEL)
    axes, cuts, span = (
        np.zeros(panels, np.int64),
        np.zeros(panels, np.float32),
        1 << (panels - 1).bit_length(),
    )
    shared = max(span // (4 * parallel.threads()), BRANCH)
    while leads.size and span > 1:
        smallest = span // 2 if span > shared else 1
        list(
            each(
                lambda part, span=span, to=smallest: _split(leads, keys, axes, cuts, part.start, span, to),
                parallel.blocks(panels, span),
            )
        )
        span = smallest
    codes, rows = aligned((panels, words, PANEL), np.int32), np.empty(panels * PANEL, np.int32)
    boxes = np.empty((panels + -(-panels // BRANCH), 2, leads.shape[1]), np.float32)
    tree = Tree(codes, rows, boxes, axes, cuts, twins, float(coded.slacks.max()))
    list(
        each(
            lambda part: _pack(coded, keys, part.start, part.stop, tree),
            parallel.blocks(panels, max(shared, 256) // BRANCH * BRANCH),
        )
    )
    return tree


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Room for four-byte values that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    buffer: np.ndarray = np.empty(size + 16, dtype)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + size].reshape(shape)


@kernel(_nrt=False)
def _distinct(
    x: np.ndarray, codes: np.ndarray, table: np.ndarray, twins: np.ndarray, rows: np.ndarray
) -> int:
    """Chain the samples whose bytes are equal, and list the rows of each chain's first. Returns how many.

    Each slot of the table remembers one sample. A twin that it has forgotten only starts another chain.
    """
    copies, count = len(codes) // len(x), 0
    for i in range(len(x)):
        digest, code = np.uint32(0), codes[i * copies]
        for j in range(len(code)):
            mixed = np.uint32(np.uint32(code[j] + j) * np.uint32(2 * j + 0x9E3779B1))
            digest = np.uint32(digest + (mixed ^ (mixed >> np.uint32(15))))
        digest = np.uint32(digest * np.uint32(0x85EBCA6B))
        slot = int(np.int64(digest) * len(table) >> 32)
        last, same = table[slot] & ROW_BITS, table[slot] >> 32 == np.int64(digest >> 1)
        if same:
            differences = np.uint8(0)
            for j in range(x.shape[1]):
                differences |= x[i, j] ^ x[last, j]
            same = differences == 0
        table[slot] = np.int64(digest >> 1) << 32 | i
        if same:
            twins[last] = i
        else:
            for shift in range(copies):
                rows[count] = i * copies + shift
                count += 1
    return count


@kernel(_nrt=False)
def find_homes(tree: Tree, leads: np.ndarray, top: int, homes: np.ndarray) -> None:
    """Give each point the panel that it would fall in. `top` panels lie below the first split."""
    for point in range(len(leads)):
        home, half = 0, top
        while half:
            if home + half < len(tree.codes):
                home += half * (leads[point, tree.axes[home + half]] >= tree.cuts[home + half])
            half >>= 1
        homes[point] = home


@kernel(_nrt=False, fastmath={"reassoc"})
def _split(
    leads: np.ndarray,
    keys: np.ndarray,
    axes: np.ndarray,
    cuts: np.ndarray,
    first: int,
    span: int,
    smallest: int,
) -> None:
    """Halve the `span` panels from `first` along their widest lead, and so on down to `smallest` panels."""
    for panel in range(first, min(first + span, len(axes)), smallest):
        half = span if panel == first else panel & -panel
        while half > smallest:
            half //= 2
            start, middle, stop = (
                panel * PANEL,
                (panel + half) * PANEL,
                min((panel + 2 * half) * PANEL, len(keys)),
            )
            if middle >= stop:
                continue
            axis, widest, stride = 0, np.float32(-1), (stop - start) // (2 * _JUDGES)
            for lead in range(leads.shape[1]):
                spread = np.float32(0)
                for at in range(start, start + _JUDGES * stride, stride):
                    one, other = (
                        keys[np.uint64(at)] & ROW_BITS,
                        keys[np.uint64(at + _JUDGES * stride)] & ROW_BITS,
                    )
                    spread += abs(leads[one, lead] - leads[other, lead])
                if spread > widest:
                    axis, widest = lead, spread
            node = keys[start:stop]
            for at in range(len(node)):
                row = node[at] & ROW_BITS
                bits = np.int64(np.float32(leads[row, np.uint64(axis)]).view(np.int32))
                node[at] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | row  # ordered as the floats are
            select(node, middle - start)
            lowest, above = keys[middle], keys[middle:stop]
            for at in range(len(above)):
                lowest = min(lowest, above[at])
            axes[panel + half], cuts[panel + half] = axis, leads[lowest & ROW_BITS, axis]


@kernel(_nrt=False, fastmath={"nsz", "nnan"})
def _pack(coded: Coded, keys: np.ndarray, first: int, stop: int, tree: Tree) -> None:
    """Fill panels first..stop, which start a branch, and their boxes."""
    codes, words, leads, boxes = coded.codes, coded.codes.shape[1], coded.leads, tree.boxes
    for panel in range(first, stop):
        own, out, rows = (
            keys[panel * PANEL : (panel + 1) * PANEL],
            tree.codes[panel],
            tree.rows[panel * PANEL :],
        )
        for lane in range(PANEL):
            rows[lane] = own[min(lane, len(own) - 1)] & ROW_BITS
        if words >= 8:
            for word in range(0, words, 8):
                transpose(codes, words, rows, min(word, words - 8), out)
        else:
            for word in range(words):
                for lane in range(PANEL):
                    out[word, lane] = codes[np.uint32(rows[lane]), word]
        for lane in range(len(own), PANEL):
            rows[lane] = -1
        branch = len(tree.codes) + panel // BRANCH
        for lead in range(leads.shape[1]):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for lane in range(len(own)):
                value = leads[own[lane] & ROW_BITS, lead]
                low, high = min(low, value), max(high, value)
            boxes[panel, 0, lead], boxes[panel, 1, lead] = low, high
            if panel % BRANCH:
                low, high = min(low, boxes[branch, 0, lead]), max(high, boxes[branch, 1, lead])
            boxes[branch, 0, lead], boxes[branch, 1, lead] = low, high
