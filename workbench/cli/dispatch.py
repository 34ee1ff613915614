"""Chooses the subcommand and writes its reply. Each is a module with `configure` and `execute`.

Agents call `workbench run` all day, so only the module of the command in hand is imported.
"""

import importlib
import os
import signal
from collections.abc import Callable

from engine.execution.outcome import Failure
from engine.result import codes
from engine.result.errors import FixtureError, InvalidRequest
from engine.version import __version__
from workbench.cli.parser import HelpWanted, Parser
from workbench.cli.reply import Reply, failure_reply
from workbench.cli.streams import deliver, tell

COMMANDS = {
    "open": "Debug a companion on a live command, a fixture or a kept run, in the app.",
    "exec": "Run any command, and print its output or, if that is long, the cause.",
    "run": "Run a command through a companion and print one envelope.",
    "runs": "List the kept runs.",
    "show": "Read or search the output of a kept run.",
    "record": "Run a command and save it as a fixture.",
    "replay": "Print the envelope of a fixture or a kept run, starting nothing.",
    "check": "Replay fixtures and compare them with their expected envelopes.",
    "rerecord": "Run fixtures' commands again, and show how their envelopes differ.",
    "pin": "Add an expected envelope to a fixture, or remove one.",
    "relink": "Point fixtures at a companion that has moved.",
    "audit": "Replay fixtures under bad conditions, to catch a companion that misleads.",
    "sweep": "List each budget at which a fixture's envelope changes.",
    "shrink": "Cut a failing fixture to the fewest records that fail the same way.",
    "transform": "Reduce a JSON document to one envelope.",
    "new": "Write a small working companion to start from.",
    "list": "List the companions, tasks and transforms.",
    "setup": "Tell a coding agent about exec, and have its commands routed there.",
    "hook": "Answer an agent's hook. `setup --hook` installs it.",
    "mcp": "Serve runs and show to an agent, over MCP.",
    "trust": "Let this project's companions be loaded by name and by route.",
    "schema": "Print the JSON Schema of a format.",
}

_HELP = """\
usage: workbench [COMMAND] [OPTIONS] [-- NATIVE ARGUMENTS]

Reduce a command's output to a small JSON envelope that says what it left out.
With no command, open the app.

commands:
{commands}

examples:
  workbench                                  the app, with a demo
  workbench exec -- make                     a short answer that holds the cause
  workbench run git-status                   one envelope
  workbench run lines --budget 1024 -- make  any command, in 1,024 bytes
  workbench open rg-search -- TODO .         watch it, slide the budget, save it
  workbench check                            replay everything under fixtures/

`workbench COMMAND --help` shows a command's options; `--version` the version.
"""


# These go straight to the supervisor, which makes an envelope even of a signal that came early.
_SUPERVISED_AT_ONCE = ("run", "transform")
_READ_BY_AGENTS = ("exec", "show")  # beside a command's own lines, so each of ours is marked


def serve(words: list[str], release_signals: Callable[[], object]) -> int:
    """Carry out a command line, write its reply and return its exit status."""
    _fill_closed_descriptors()
    name, *rest = words or ["open"]
    try:
        reply = _dispatch(name, rest, release_signals)
        release_signals()
        prefix = codes.TEXT_PREFIX if name in _READ_BY_AGENTS else "workbench:"
        if reply.complaint:
            tell(f"{prefix} {reply.complaint}")
        return deliver(reply.text, reply.status, prefix)
    except KeyboardInterrupt:
        return codes.STATUS_SIGNAL_BASE + signal.SIGINT


def _fill_closed_descriptors() -> None:
    """A pipe of ours would otherwise take the number of a standard stream that was closed."""
    # Stdin and stdout are opened the wrong way round, so that using them still fails.
    for descriptor, mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, mode), True)


def _dispatch(name: str, words: list[str], release_signals: Callable[[], object]) -> Reply:
    if name in ("-h", "--help", "help"):
        commands = "\n".join(f"  {command:<10} {summary}" for command, summary in COMMANDS.items())
        return Reply(0, _HELP.format(commands=commands))
    if name in ("-V", "--version"):
        return Reply(0, f"workbench {__version__}\n")
    split = words.index("--") if "--" in words else len(words)
    own, native = words[:split], words[split + 1 :]
    try:
        if name not in COMMANDS:
            raise InvalidRequest(_no_such_command(name))
        command = importlib.import_module(f"{__package__}.{name}_command")
        if name not in _SUPERVISED_AT_ONCE:
            release_signals()
        parser = Parser(name, COMMANDS[name])
        command.configure(parser)
        reply: Reply = command.execute(parser.parse(own, native))
    except HelpWanted as help:
        return Reply(0, str(help))
    except (InvalidRequest, FixtureError) as error:
        failure = Failure(codes.INVALID_REQUEST, str(error), codes.STATUS_WRONG_CALL)
        return failure_reply(name, own, failure)
    return reply


def _no_such_command(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), COMMANDS, n=1)
    advice = f"Did you mean {close[0]}?" if close else "See `workbench --help`."
    return f"There is no command {name!r}. {advice}"
