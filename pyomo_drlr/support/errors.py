"""The errors that the package raises on purpose. Each message names the cause and the remedy."""

from typing import Any


class DRLRError(Exception):
    """Base of every error that the package raises on purpose."""


class InputError(DRLRError, ValueError):
    """The data, a setting or a file cannot be used. The command line exits with status 2."""


class SolveError(DRLRError, RuntimeError):
    """No answer could be proved. The command line exits with status 1.

    ``solution`` holds the last point reached, with its exact objective and gap, or None if there is none.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution


class NoOptimumError(SolveError):
    """The radius is 0 and the classes are separable, so the loss falls for ever as the coefficients grow."""
