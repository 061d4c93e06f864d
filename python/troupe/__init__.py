"""Troupe runs simulation campaigns, with the same results on any mix of machines."""

from troupe import _native
from troupe.errors import Error, InputError

__all__ = ["Error", "InputError"]
__version__: str = _native.version
