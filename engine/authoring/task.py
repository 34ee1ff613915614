"""The class that an author extends to combine several steps into one answer."""

import os
from collections.abc import Callable
from typing import Any

from engine.result.result import Result
from engine.result.scope import current_scope


class Task:
    """Runs steps in `body`, and returns one value or yields any number.

    `body(self, *args)` is given the native arguments; `body(self)` refuses them. The docstring,
    `__init__` and `summarize` work as a companion's do.
    """

    body: Callable[..., object]

    def step(
        self,
        name: str,
        companion: str | os.PathLike[str] | type,
        *native_args: str | os.PathLike[str],
        **options: Any,
    ) -> Result:
        """Run a companion or another task under this task's options and deadline."""
        run_step = current_scope().step
        if run_step is None:
            raise RuntimeError("step() works only in the thread of a running task's body")
        result: Result = run_step(name, companion, native_args, options)
        return result

    def summarize(self, data: Any) -> str | None:
        """Say the answer in words. None, or an exception, leaves the default Summary."""
        return None
