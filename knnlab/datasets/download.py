"""Download a built-in data set's files."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from knnlab.core import progress

_TIMEOUT_SECONDS = (2, 10)  # to connect, and between bytes
_PAUSE_SECONDS = (0.5, 2)  # before the second and the third try


def fetch(name: str, mirrors: Sequence[str], md5: Mapping[str, str], folder: Path) -> None:
    """Put each file named in `md5` in `folder`, whole and checked, or raise OSError."""
    if mirror := os.environ.get("KNNLAB_MIRROR"):
        mirrors = [f"{mirror.rstrip('/')}/{name}/"]
    folder.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    causes = []
    for base in mirrors:
        try:
            for file, digest in md5.items():
                pooch.retrieve(base + file, f"md5:{digest}", file, folder, downloader=_download)
            return
        except (OSError, ValueError) as error:
            causes.append(f"{urlsplit(base).hostname or base}: {_cause(error)}")
    raise OSError("; ".join(causes))


def _download(url: str, target: str, _: object) -> None:
    """Pooch's own downloader has no hook that fits knnlab's progress, and would retry what cannot mend."""
    for pause in _PAUSE_SECONDS:
        try:
            return _attempt(url, Path(target))
        except requests.RequestException as error:
            if not _is_passing(error):
                raise
            time.sleep(pause)
    return _attempt(url, Path(target))


def _is_passing(error: requests.RequestException) -> bool:
    if error.response is not None:
        return error.response.status_code == 429 or error.response.status_code >= 500
    dropped = bool(error.args) and isinstance(error.args[0], ProtocolError | ReadTimeoutError)
    return dropped or isinstance(error, requests.ReadTimeout)


def _attempt(url: str, target: Path) -> None:
    target.unlink(missing_ok=True)  # Pooch made it private to this user; a new file has the usual mode
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        title = f"Downloading {url.rpartition('/')[2]}"
        with progress.task(title, size) as advance, target.open("xb") as file:
            for chunk in response.iter_content(1 << 16):
                advance(file.write(chunk))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return (
            "its certificate or secure connection failed; REQUESTS_CA_BUNDLE names the certificates to trust"
        )
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy failed; check HTTPS_PROXY and HTTP_PROXY"
    if isinstance(error, requests.RequestException) and _is_passing(error):
        return "the download was cut off"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no connection"
    return str(error) if isinstance(error, OSError) else "the checksum is wrong"
