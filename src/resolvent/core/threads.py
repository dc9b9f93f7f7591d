"""Keep BLAS from spreading small matrices over threads, which is slower than using one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy carries its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run a block, or as `@one_blas_thread()` a function, on one BLAS thread."""
    # The controller's own `limit` describes every library on each call: a fifth of a small update.
    threaded = [(one, count) for one in _libraries() if (count := one.num_threads) > 1]
    for library, _ in threaded:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
