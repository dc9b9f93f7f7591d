"""Keep glibc from returning each freed array to the system, only to fault it in again.

A fit makes thousands of arrays of a few hundred kilobytes. In a new process that costs it a fifth
more time, and in a Dask worker twice the time.
"""

import ctypes
import os
import platform
from functools import cache

import numpy as np

_KEPT_BYTES = 30 * 2**20  # about the most that glibc would settle on by itself
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_memory() -> None:
    """Free one large block, untouched: glibc then keeps smaller ones for reuse."""
    np.empty(_KEPT_BYTES, dtype=np.uint8)


@cache
def reuse_freed_memory_in_worker() -> None:
    """The same in a worker. Dask sets a variable that stops glibc from adapting, so tell it."""
    reuse_freed_memory()
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _KEPT_BYTES)
