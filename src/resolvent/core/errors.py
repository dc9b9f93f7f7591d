"""The errors that a user can act on."""

from .words import printable


class DataError(ValueError):
    """The data or options cannot give an answer. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())


class ConvergenceError(DataError):
    """A fit did not reach its optimum, so there is no answer to return."""
