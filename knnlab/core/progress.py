"""Messages and progress of long work. They go to standard error, unless a listener takes them."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Protocol

_QUIET_SECONDS = 0.7


class Listener(Protocol):
    def say(self, text: str) -> None: ...
    def advance(self, title: str, fraction: float) -> None: ...


#: Set by a background job, whose process has no terminal.
listener: Listener | None = None
_inner = ContextVar("inner", default=False)


def say(text: str) -> None:
    if listener:
        listener.say(text)
    elif bars := sys.modules.get("tqdm"):  # one may be open, and must make way
        bars.tqdm.write(text, sys.stderr)
    else:
        print(text, file=sys.stderr)


@contextmanager
def task(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that counts work done towards `total`. Quick tasks show no bar."""
    start, done, bar, inner = time.monotonic(), 0.0, None, _inner.get()

    def advance(amount: float) -> None:
        nonlocal done, bar
        done = min(done + amount, total)
        slow = time.monotonic() - start > _QUIET_SECONDS
        if listener:
            if slow or not inner:
                listener.advance(title, done / total if total else 0.0)
        elif bar is not None:
            bar.update(done - bar.n)
        elif done < total and slow:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            bar = stack.enter_context(
                tqdm(desc=title, total=total, initial=done, leave=False, bar_format=layout)
            )

    with ExitStack() as stack:
        stack.callback(_inner.reset, _inner.set(True))
        yield advance
