"""Chooses the subcommand and writes its reply. Each is a function, `NAME_command`.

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
from workbench.cli.reply import Reply, deliver, failure_reply, tell

_GROUPS = {
    "Run a command": {
        "exec": "Run any command, and print its output or, if long, the cause.",
        "run": "Run a command through a companion and print one envelope.",
        "transform": "Reduce a JSON document to one envelope.",
        "schema": "Print the JSON Schema of a format.",
    },
    "Go back to a run": {
        "runs": "List the kept runs.",
        "show": "Read or search the output of a kept run.",
        "replay": "Print the envelope of a fixture or a kept run, starting nothing.",
    },
    "Write and debug a companion": {
        "list": "List the companions, tasks, transforms and routes.",
        "new": "Write a small working companion to start from.",
        "open": "Debug a companion on a command, a fixture or a kept run.",
    },
    "Keep fixtures": {
        "record": "Save a new run, or a kept one, as a fixture.",
        "check": "Replay fixtures and compare them with their expected envelopes.",
        "audit": "Replay fixtures under bad conditions, to catch misleading answers.",
        "pin": "Add an expected envelope to a fixture, or remove one.",
        "rerecord": "Run fixtures' commands again, and show how their envelopes differ.",
        "relink": "Point fixtures at a companion that has moved.",
        "shrink": "Cut a failing fixture to the fewest records that fail the same way.",
        "sweep": "Show what each budget does to a fixture or a kept run.",
    },
    "Set up a coding agent": {
        "setup": "Have a coding agent's builds and tests go through exec.",
        "shell": "Print functions that send a shell's builds and tests through exec.",
        "trust": "Let this project's companions be loaded by name and by route.",
        "mcp": "Serve `runs` and `show` to an agent, over MCP.",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}

_MODULES = {
    "exec_command": ("exec",),
    "run_commands": ("run", "transform", "schema"),
    "kept_run_commands": ("runs", "show", "mcp"),
    "replay_commands": ("replay", "sweep"),
    "companion_commands": ("list", "new"),
    "open_command": ("open",),
    "check_commands": ("check", "audit"),
    "fixture_commands": ("record", "rerecord", "shrink", "pin", "relink"),
    "setup_command": ("setup",),
    "project_commands": ("shell", "trust"),
}

_HELP = """\
usage: workbench [COMMAND] [OPTIONS] [-- NATIVE ARGUMENTS]

Reduce a command's output to a short answer that says what it left out.
With no command, open the app.

{commands}

examples:
  workbench                             the app, with a demo
  workbench exec -- make                a short answer that holds the cause
  workbench show last --grep error      search what that answer left out
  workbench run git-status              one JSON envelope
  workbench open rg-search -- TODO .    watch it, slide the budget, save it
  workbench check                       replay everything under fixtures/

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
    if name == "help" and words and words[0] in COMMANDS:
        name, words = words[0], ["--help"]
    if name in ("-h", "--help", "help"):
        return Reply(0, _help())
    if name in ("-V", "--version"):
        return Reply(0, f"workbench {__version__}\n")
    split = words.index("--") if "--" in words else len(words)
    own, native = words[:split], words[split + 1 :]
    try:
        if name not in COMMANDS:
            raise InvalidRequest(_no_such_command(name))
        module = next(module for module, names in _MODULES.items() if name in names)
        command = getattr(importlib.import_module(f"{__package__}.{module}"), f"{name}_command")
        if name not in _SUPERVISED_AT_ONCE:
            release_signals()
        reply: Reply = command(Parser(name, COMMANDS[name], own, native))
    except HelpWanted as help:
        return Reply(0, str(help))
    except (InvalidRequest, FixtureError) as error:
        failure = Failure(codes.INVALID_REQUEST, str(error), codes.STATUS_WRONG_CALL)
        return failure_reply(name, own, failure)
    return reply


def _help() -> str:
    groups = (
        "\n".join([f"{title}:", *(f"  {name:<10} {summary}" for name, summary in group.items())])
        for title, group in _GROUPS.items()
    )
    return _HELP.format(commands="\n\n".join(groups))


def _no_such_command(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), COMMANDS, n=1)
    advice = f"Did you mean {close[0]}?" if close else "See `workbench --help`."
    return f"There is no command {name!r}. {advice}"
