"""What an audit can find, and the cure that it names for each."""

import os
from typing import NamedTuple

from engine.redaction.secrets import Redactor, environment_secrets
from engine.result.clipping import shorten

_QUOTED_CHARACTERS = 200

CURES = {
    "claim": "Use capture.complete.",
    "task claim": 'Make it true only if the data of every step says "Complete".',
    "kill": "Take 137, the exit code of a killed command, out of success_codes.",
    "count": "Use capture.exact(n), or start its name with Observed.",
    "task count": "Make it None unless its step is complete, or start its name with Observed.",
    "growth": "Count records and keep examples in a Preview, or set a bound.",
    "replayed": "Create all state in __init__, not on the class; use no clock or random number.",
    "another-process": "Sort a set before you use its order; use no clock, hash() or process id.",
    "read-boundaries": "Carry what is unfinished from one block to the next, or use on_record.",
    "missed failure": (
        "For errors that it does not know, call self.command_failed(why) in parse when the exit "
        "code is not 0 and nothing was found, as the shapes Diagnostics and TestReport do."
    ),
    "long item": "Stop adding to it after a few lines, or make it a Preview.",
}


class Finding(NamedTuple):
    kind: str  # such as false-claim; docs/fixtures.md lists them
    field: str
    conditions: tuple[str, ...]  # every one that showed it; `message` tells of the first
    message: str
    cure: str
    step: tuple[str, ...] = ()
    companion: str = ""  # in a run through exec, which several may have read


def quoted(line: str) -> str:
    """A line of output for a message. An older version may have left a secret in the fixture."""
    clean = Redactor(environment_secrets(os.environ)).clean(line.strip())
    return shorten(clean, _QUOTED_CHARACTERS)
