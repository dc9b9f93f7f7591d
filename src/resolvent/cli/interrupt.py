"""What Ctrl-C does."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def stop_at_once() -> AbstractContextManager[None]:
    """End the process on the spot. Python's own handler would wait for a compiled loop to end."""
    return _handled_by(signal.SIG_DFL)


def stop_tidily() -> AbstractContextManager[None]:
    """Unwind first, where there are drafts to remove or workers to stop."""
    return _handled_by(signal.default_int_handler)


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:  # as it is for a job in the background
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
