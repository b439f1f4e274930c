"""A pretrained model's files: where they are, and what they hold. Nothing here imports torch."""

import hashlib
import json
import re
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from knnlab.core import progress
from knnlab.core.errors import KnnlabError

#: All that is fetched or read. A model's own code, and weights that are pickled, are left alone.
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json"]
_NEEDED = _FILES[:3]


def installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def folder_of(model: str) -> Path:
    if not installed():
        raise KnnlabError(
            'embed needs torch and transformers. In the checkout of knnlab, run: pip install ".[embed]"'
        )
    folder = Path(model).expanduser()
    folder = folder if folder.is_dir() else _from_hub(model)
    if lacking := _lacking(folder):
        raise KnnlabError(
            f"The model {model!r} has no {' or '.join(lacking)}. Give an image model for transformers, saved "
            "with its image processor and with safetensors weights, such as facebook/dinov2-small."
        )
    return folder


def config_of(model: str) -> dict:
    try:
        return dict(json.loads((folder_of(model) / "config.json").read_bytes()))
    except (json.JSONDecodeError, UnicodeError, TypeError, OSError) as error:
        raise KnnlabError(
            f"Cannot read config.json of the model {model!r} ({error}). Save it again."
        ) from None


def identity(model: str) -> str:
    """A hash of the weights and of their settings, wherever they lie."""
    files = sorted(file for pattern in _FILES for file in folder_of(model).glob(pattern))
    digests = (_digest(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


@cache
def _digest(file: Path, size: int, changed: int) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def _lacking(folder: Path) -> list[str]:
    lacking = [pattern.replace("*", "") for pattern in _NEEDED if not any(folder.glob(pattern))]
    if shards := [file.stem for file in folder.glob("model-*-of-*.safetensors")]:
        lacking += ["full set of weights"] if len(shards) < int(shards[0].rpartition("-")[2]) else []
    return lacking


def _from_hub(name: str) -> Path:
    """Once a model is here the hub is not asked again, so its weights do not change under stored runs."""
    from huggingface_hub import snapshot_download

    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise KnnlabError(
            f"There is no folder {name!r}. Give a model's folder, or a hub name such as facebook/dinov2-small."
        )
    with suppress(OSError, ValueError):
        if not _lacking(
            folder := Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        ):
            return folder
    try:
        progress.say(f"Downloading {name} from the Hugging Face hub. It happens once.")
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the hub's errors, and its HTTP client's, have no common base
        raise KnnlabError(
            f"The model {name!r} is no folder, and could not be downloaded ({type(error).__name__}). Check its "
            "name and the connection, or give a folder with the model, as in embed:FOLDER."
        ) from error
