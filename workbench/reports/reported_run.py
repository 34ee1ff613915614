"""What a report is about: a replayed run, with the commands that made it."""

import os
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine.recording.recording import Reading, RecordedRun, observe
from engine.redaction.arguments import redacted_arguments
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result.clipping import shorten
from engine.result.result import Result
from workbench.wording import visible

INTRODUCTION = (
    "An AI coding agent has little room for a command's output. So a small reader, called a "
    "companion, tells it the gist in an envelope that fits a budget of bytes. This report shows "
    "what the agent is told about one recorded run, and what is left out."
)
_MOST_COMMANDS = 8
_COMMAND_CHARACTERS = 600


class ReportedRun(NamedTuple):
    """Its text is redacted and safe to show, though no envelope has sanitized it."""

    result: Result
    title: str
    companion: str
    commands: list[str]  # a task has one for each step

    @classmethod
    def of(
        cls, result: Result, title: str, commands: Iterable[Sequence[str]] = ()
    ) -> "ReportedRun":
        secrets = result.provenance.secrets | environment_secrets(os.environ)

        def safe(text: str) -> str:
            return visible(Redactor(secrets).clean(text))

        typed = (_typed(redacted_arguments(words, secrets)) for words in commands if words)
        lines = [shorten(safe(line), _COMMAND_CHARACTERS) for line in typed]
        if (more := len(lines) - _MOST_COMMANDS) > 0:
            lines[_MOST_COMMANDS:] = [f"# and {more:,} more"]
        return cls(result, safe(title), safe(result.command), lines)

    @classmethod
    def replaying(cls, run: RecordedRun, title: str) -> "ReportedRun":
        """Raises FixtureError if the run cannot be replayed."""
        observed = observe(run)
        return cls.of(observed.result, title, map(_command_of, observed.readings))

    @property
    def ending(self) -> str:
        """How the command ended, to follow "It"."""
        if self.result.exit_code is not None:
            return f"exited with code {self.result.exit_code}"
        return "ran as a task" if self.result.provenance.task else "has no exit code"


def _command_of(reading: Reading) -> Sequence[str]:
    """From the tool's name on: a companion may start its tool through a launcher of its own."""
    argv = reading.invocation.argv
    named = reading.invocation.options.program or reading.reducer.companion.command
    return argv[argv.index(named[0]) :] if named and named[0] in argv else argv


def _typed(words: Sequence[str]) -> str:
    """Without the paths of the machine that replays, which mean nothing to a reviewer."""
    program = os.path.basename(words[0]) if os.path.isabs(words[0]) else words[0]
    return shlex.join([program, *words[1:]]).replace(os.path.expanduser("~") + "/", "~/")
