"""The exceptions. Their messages are those that the `troupe` command prints."""


class Error(RuntimeError):
    """A failure for which the command exits with 1."""


class InputError(Error, ValueError):
    """Bad input or usage, for which the command exits with 2."""


class ResultsWarning(UserWarning):
    """A frame lacks something, such as samples that failed or are still to come."""
