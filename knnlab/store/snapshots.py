"""The store's own copy of each data set, so that runs outlive their source files."""

import errno
import json
from pathlib import Path
from typing import Any

import numpy as np

from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.datasets.dataset import Dataset, Split
from knnlab.store import folders


def _folder() -> Path:
    return paths.home() / "samples"


def keep(data: Dataset, data_id: str) -> None:
    target = _folder() / data_id
    if target.exists():
        return
    with folders.drafted() as draft:
        about = {"name": data.name, "classes": data.classes, "columns": data.columns}
        text = json.dumps({**about, "levels": data.levels, "form": data.form})
        (draft / "about.json").write_text(text, encoding="utf-8")
        for name, split in data.splits.items():
            np.save(draft / f"{name}_x.npy", split.x)
            np.save(draft / f"{name}_y.npy", split.y)
            if split.names is not None:
                np.save(draft / f"{name}_names.npy", split.names.astype(str))
        try:
            folders.publish(draft, target)
        except OSError:
            if not target.exists():  # else another run has kept the same data
                raise


def load(data_id: str) -> Dataset:
    """The data of stored runs, memory-mapped."""
    folder = _folder() / data_id

    def split(name: str) -> Split:
        x, y, names = (folder / f"{name}_{part}.npy" for part in ("x", "y", "names"))
        return Split(np.load(x, mmap_mode="r"), np.load(y), np.load(names) if names.exists() else None)

    try:
        about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
        train, test = split("train"), split("test") if (folder / "test_y.npy").exists() else None
    except (OSError, ValueError, EOFError) as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from None
        raise KnnlabError(
            f"The run's samples cannot be read from {folder}. Restore that folder, or remove it and repeat the run."
        ) from None
    columns = about["columns"] and tuple(about["columns"])
    levels = {int(position): tuple(names) for position, names in about.get("levels", {}).items()}
    form: Any = about.get("form") or ("images" if train.x.ndim > 2 else "table" if columns else "vectors")
    return Dataset(about["name"], train, test, tuple(about["classes"]), columns, levels=levels, form=form)
