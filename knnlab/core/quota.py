"""What a container, or any Linux control group, allows this process. Without one, there is no bound."""

import math
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> float:
    """How many cores' worth of time this process may use."""
    allowed = math.inf
    for folder in _folders("cpu"):
        words = _words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():  # "max" and -1 mean no quota
            allowed = min(allowed, int(words[0]) / int(words[1]))
    return allowed


def free_memory() -> float:
    """How many more bytes this process may take. Cached files count as free, since they give way."""
    free = math.inf
    for folder in _folders("memory"):
        words = _words(
            folder, "memory.max", "memory.current", "memory.limit_in_bytes", "memory.usage_in_bytes"
        )
        if len(words) == 2 and words[0].isdecimal():
            stat = _words(folder, "memory.stat")
            sizes = dict(zip(stat[::2], map(int, stat[1::2])))
            cached = sum(
                sizes.get(f"total_{kind}", sizes.get(kind, 0)) for kind in ("active_file", "inactive_file")
            )
            free = min(free, int(words[0]) - int(words[1]) + cached)
    return free


def _folders(controller: str) -> Iterator[Path]:
    """This process's group and those above it, in either version of control groups."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (_GROUPS / controllers / folder for folder in (own, *own.parents))


def _words(folder: Path, *names: str) -> list[str]:
    return [word for name in names for word in _read(folder / name).split()]


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
