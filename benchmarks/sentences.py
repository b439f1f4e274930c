"""Real embeddings for the search benchmark: lines of Python's own docstrings, through all-MiniLM-L6-v2."""

import re
import sysconfig
from pathlib import Path

import numpy as np

from knnlab.core import paths

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def embedded(count):
    """(count, 384) unit vectors. Making them takes about a minute, so they are kept with the data sets."""
    file = paths.data() / f"docstring-embeddings-{count}.npy"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, _embed(_lines(count)))
    return np.load(file)


def _lines(count):
    """Distinct lines of plain words from the standard library, NumPy, SciPy and scikit-learn."""
    folders = [Path(sysconfig.get_path("purelib"), name) for name in ("numpy", "scipy", "sklearn")]
    files = [
        *Path(sysconfig.get_path("stdlib")).glob("*.py"),
        *(f for at in folders for f in at.rglob("*.py")),
    ]
    prose = re.compile(r"^[ #]*((?:[A-Za-z]+[,.]? ){4,}[A-Za-z]+\.?)$", re.MULTILINE)
    lines = sorted({line for file in files for line in prose.findall(file.read_text("latin-1"))})
    return np.random.default_rng(0).choice(lines, count, replace=False)


def _embed(lines):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    vectors = np.empty((len(lines), model.config.hidden_size), np.float32)
    by_length = np.argsort([len(tokens) for tokens in tokenizer(lines.tolist())["input_ids"]])
    with torch.inference_mode():
        for batch in np.array_split(by_length, len(lines) // 128):
            tokens = tokenizer(lines[batch].tolist(), padding=True, return_tensors="pt")
            vectors[batch] = (model(**tokens)[0] * tokens["attention_mask"][..., None]).sum(1).numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
