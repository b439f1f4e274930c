"""The command line: in this process, or in one of its own when given Popen's options."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from knnlab import cli


def start(*words, **options):
    command = [sys.executable, "-m", "knnlab", *map(str, words)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options
    )


def outcome(*words, **options):
    """The exit status, standard output and standard error."""
    if options:
        return _ended(start(*words, **options))
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.argv", ["knnlab", *map(str, words)]):
        try:
            status = cli.main()
        except SystemExit as ended:
            status = ended.code
    return status or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()


def _ended(process):
    out, err = process.communicate()
    return process.returncode, out, err


def succeed(*words, **options):
    status, out, err = outcome(*words, **options)
    assert status == 0, err
    return out


def records(*words):
    return [json.loads(line) for line in succeed(*words, "--json").splitlines()]


def _error(status, out, err):
    assert (status > 0, out, "Traceback" in err) == (True, "", False), err
    assert err.splitlines()[-1].startswith("Error: ")
    return err.splitlines()[-1]


def error_of(process):
    """The one-line message of a process that fails."""
    return _error(*_ended(process))


def fail(*words, **options):
    return _error(*outcome(*words, **options))
