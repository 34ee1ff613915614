"""The class that an author extends to reduce an object that is already in hand."""

from typing import Any


class Transform:
    """Reduces one JSON value. The docstring, `__init__` and `summarize` work as a companion's."""

    def recognizes(self, value: Any) -> bool:
        """Whether this is the kind of object that `transform` understands."""
        raise NotImplementedError

    def transform(self, value: Any) -> object:
        """Return the data."""
        raise NotImplementedError

    def summarize(self, data: Any) -> str | None:
        """Say the answer in words. None, or an exception, leaves the default Summary."""
        return None
