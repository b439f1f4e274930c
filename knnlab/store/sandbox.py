"""Users' SQL in a child process, since some queries ignore DuckDB's own limits on time and memory."""

import faulthandler
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import pyarrow as pa

from knnlab import store
from knnlab.core import children, limits
from knnlab.core.errors import KnnlabError

MAX_RESULT_MB = 150
_REFUSED = 3


def query(
    text: str, rows: int, seconds: float = limits.QUERY_SECONDS, memory_mb: int = limits.QUERY_MEMORY_MB
) -> pa.Table:
    """The first `rows` rows of a query's result."""
    deadline, pipes = time.monotonic() + seconds, {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryFile() as file:  # a pipe would block on a long query
        file.write(text.encode())
        file.seek(0)
        child = children.start(__name__, str(rows), str(seconds), stdin=file, **pipes)
    with child:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = child.communicate(timeout=0.03)
                    break
                if time.monotonic() > deadline:
                    raise _stopped(f"{seconds:g} seconds")
                if children.memory(child.pid) > memory_mb * 1e6:
                    raise _stopped(f"{memory_mb:,} MB of memory")
        finally:
            child.kill()
    if child.returncode == _REFUSED:
        raise KnnlabError(output.decode())
    if child.returncode:
        raise KnnlabError("The query stopped without a result. Try a simpler one.")
    return pa.ipc.open_stream(output).read_all()


def _stopped(limit: str) -> KnnlabError:
    return KnnlabError(
        f"The query was stopped at the limit of {limit}. Narrow it, say with WHERE run_id = 1."
    )


def _first_rows(text: str, rows: int) -> pa.Table:
    table = store.export(text, lambda result: result.limit(rows).to_arrow_table())
    limits.at_most(table.nbytes // 10**6, MAX_RESULT_MB, "MB of results", "Use `knnlab sql --output`.")
    return table


def _serve(rows: int, seconds: float) -> None:
    faulthandler.dump_traceback_later(seconds + 5, exit=True)  # frees the store even if the parent has died
    try:
        table = _first_rows(sys.stdin.buffer.read().decode(), rows)
    except KnnlabError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_REFUSED)
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
        stream.write_table(table)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]))
