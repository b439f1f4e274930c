"""Child processes, started afresh on every system."""

import os
import subprocess
import sys
from typing import Any

import psutil


def start(module: str, *arguments: str, **streams: Any) -> subprocess.Popen:
    """Run a module as a program. It finds the packages that this process finds, installed or not."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-P", "-m", module, *arguments], env=environment, **streams)


def memory(pid: int) -> int:
    """Bytes held by a process and its children. On Windows, a virtual environment's Python is a launcher."""
    try:
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children()))
    except psutil.NoSuchProcess:
        return 0
