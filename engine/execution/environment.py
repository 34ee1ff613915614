"""The environment that a native command gets."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress

NO_COLOUR_OR_PAGER = {"NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}
NO_TERMINAL = {**NO_COLOUR_OR_PAGER, "TERM": "dumb", "GIT_TERMINAL_PROMPT": "0"}

_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


def callers_environment() -> dict[str, str]:
    """Ours, without the LC_CTYPE that Python sets for itself when it starts in the C locale."""
    environment = dict(os.environ)
    if sys.flags.utf8_mode and environment.get("LC_CTYPE") in _COERCED_LOCALES:
        # Linux keeps the environment as it was when the process began.
        with suppress(OSError), open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
            del environment["LC_CTYPE"]
            environment.update(e.partition("=")[::2] for e in entries if e.startswith("LC_CTYPE="))
    return environment


def command_environment(changes: Mapping[str, str | None], cwd: str | None) -> dict[str, str]:
    """The caller's, with these changes. None removes a variable."""
    where = {} if cwd is None else {"PWD": os.path.abspath(cwd)}
    wanted = {**callers_environment(), **where, **changes}
    return {name: str(value) for name, value in wanted.items() if value is not None}
