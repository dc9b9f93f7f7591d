"""The errors that a user can act on."""


class DataError(ValueError):
    """The data or options cannot give an answer. The message names the cause and the remedy."""


class ConvergenceError(DataError):
    """A fit did not reach its optimum, so there is no answer to return."""
