"""The largest inputs that are accepted. Each is checked before anything of that size is made."""

from .errors import DataError

MAX_ROWS = 100_000_000
MAX_VALUES = 400_000_000  # rows times columns: 3.2 GB as floats
MAX_POINTS = 20_000  # in one curve
MAX_SERIES = 1_000  # in one network
MAX_LAGS = 100
MAX_RESAMPLES = 10_000_000
MAX_EMPTY_CELLS = 5_000_000  # within a sheet of a workbook, where each takes 50 bytes
MAX_FILE_BYTES = 4 * 2**30  # in a saved fit
MAX_TABLE_BYTES = 2**30  # in a file of data, which takes up to ten times its size to parse


def check_limit(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a `count` of `what` (a plural, such as "rows") that is over `limit`."""
    if count > limit:
        raise DataError(f"{count:,.0f} {what} are more than the limit of {limit:,}. {remedy}")
