"""How many BLAS threads a table of curves deserves."""

from contextlib import AbstractContextManager, nullcontext

from ..core.threads import one_blas_thread
from .data.table import Table

_WORTH_THREADS = 2_000_000  # values; smaller tables give matrices that one thread does faster


def threads_for(table: Table) -> AbstractContextManager[None]:
    """A block in which a small table's work stays on one thread."""
    return nullcontext() if table.values.size > _WORTH_THREADS else one_blas_thread()
