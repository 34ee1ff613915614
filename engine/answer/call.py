"""All that an answer depends on beside the output: how it was asked for, and what came before.

It is stored with a kept run and in a fixture, so that their replays give the same bytes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Call(NamedTuple):
    through: str = "run"  # or "exec"
    command: tuple[str, ...] = ()  # as it was typed, less its secrets
    format: str = ""  # the one that the agent got
    run_id: str = ""  # empty if the run was not kept
    is_routed: bool = True  # the request's companion was chosen for this command
    is_own: bool = False  # by the project's own route, so no other is looked for
    is_build: bool = False  # the command builds, tests, lints or installs
    is_note: bool = False  # its output went to a pipe or a file, and the agent got only a note
    lacks_stderr: bool = False  # that went elsewhere, so it is compared only with runs like it
    changes_form: bool = False  # the companion asked the tool for another form of output
    timeout: float = 0.0
    earlier_id: str = ""  # the run that it was compared with
    earlier: Mapping[str, Any] = {}  # that run's findings, as `comparison` stores them
    usual: tuple[str, ...] = ()  # digests of lines that the last successful run printed too

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Call":
        """From JSON. A value of the wrong type is taken to be absent."""
        fields: dict[str, Any] = {}
        for name, default in cls._field_defaults.items():
            value = stored.get(name)
            if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
                value = tuple(value)
            if type(value) is type(default):
                fields[name] = value
        return cls(**fields)

    def stored(self) -> dict[str, Any]:
        """As JSON, without the fields that have their defaults."""
        defaults = self._field_defaults
        return {name: value for name, value in self._asdict().items() if value != defaults[name]}
