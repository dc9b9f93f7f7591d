"""The entry point."""

import gc
import io
import sys
from collections.abc import Sequence

from .interrupt import stop_at_once

# Imports make many objects and no garbage. Looking for it among them, as they load and again at
# exit, takes a sixth of a short command.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `arguments`, or else this process's own command line, and give the exit status."""
    with stop_at_once():
        from .commands import dispatch  # only now, so that Ctrl-C cannot catch it with a traceback

        if arguments is not None:
            return dispatch(list(arguments))
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for users' names and paths
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        status = dispatch(sys.argv[1:])
        gc.freeze()
        return status
