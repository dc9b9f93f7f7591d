"""Keep BLAS from spreading small matrices over threads, which is slower than using one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy carries its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run a block, or as `@one_blas_thread()` a function, on one BLAS thread."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
