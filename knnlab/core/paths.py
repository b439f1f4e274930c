"""Where knnlab keeps things."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]

#: The folder with app.py, pages/ and sql/: inside the package when installed, else the checkout.
BUNDLE = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent


def home() -> Path:
    """The folder with results.duckdb and the samples that stored runs refer to."""
    return _folder("KNNLAB_HOME", platformdirs.user_data_path("knnlab", appauthor=False))


def data() -> Path:
    """The folder where built-in data sets are looked for and downloaded to."""
    return _folder("KNNLAB_DATA", home() / "data")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
