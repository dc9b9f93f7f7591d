"""Keep BLAS from spreading small matrices over threads, which is slower than using one.

The limit is set at one boundary, the public functions and methods, and nowhere inside.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from inspect import isfunction
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

_inside = ContextVar("inside", default=False)


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy carries its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run a block, or as `@one_blas_thread()` a function, on one BLAS thread."""
    if _inside.get():
        yield
        return
    token = _inside.set(True)
    try:
        with _controller().limit(limits=1):
            yield
    finally:
        _inside.reset(token)


def methods_on_one_thread(cls: Class) -> Class:
    """Run each of a class's own public methods under `one_blas_thread`."""
    for name, method in vars(cls).items():
        if isfunction(method) and not name.startswith("_"):
            setattr(cls, name, one_blas_thread()(method))
    return cls
