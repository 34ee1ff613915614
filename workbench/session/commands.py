"""Command lines that the app shows, copies or reads."""

import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from engine.answer.call import Call
from engine.authoring.loading import name_of, split_path
from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, Pin
from engine.execution.request import Options, Request
from engine.fixtures.fixture import Fixture
from engine.project import load_project
from engine.result.errors import InvalidRequest
from engine.system import relative_path, split_words

_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\$`]|\\.)*+\"""")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*?(]|(?<!\S)~|^\s*\w+=")
_EDITORS_WITH_COLON = {"code": ["--goto"], "codium": ["--goto"], "subl": [], "zed": [], "hx": []}


class TypedCommand(NamedTuple):
    """A command to be run and read as `exec` would."""

    words: tuple[str, ...]
    options: Options = Options()


def exec_pin() -> Pin:
    """The format and budget that an agent gets in this project."""
    return Pin.of(ANSWER, load_project().budget)


def with_options(request: Request, **changes: Any) -> Request:
    return request._replace(options=request.options._replace(**changes))


def run_line(request: Request, pin: Pin, typed: tuple[str, ...] | None = None) -> str:
    """The `workbench run` line that gives an envelope or, for `typed` words, the `exec` line."""
    words = ["workbench", "run", companion_word(request.companion)]
    if typed:
        words = ["workbench", "exec"]
        request = Request("", typed, request.options._replace(program=None, max_items=None))
    settings = {**pin._asdict(), **request.options._asdict()}
    usual_pin = exec_pin() if typed else Pin.of(pin.format)._replace(format=DEFAULT_FORMAT)
    usual = {**usual_pin._asdict(), **Options()._asdict()}
    for name, value in settings.items():
        if value == usual[name]:
            continue
        flag = "--param" if name == "params" else "--" + name.replace("_", "-")
        if isinstance(value, dict):
            texts = [f"{key}={each}" for key, each in value.items()]
        else:
            texts = [shlex.join(value) if isinstance(value, tuple) else str(value)]
        for text in texts:
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join([*words, *(["--", *request.args] if request.args else [])])


def rerun_lines(fixture: Fixture, request: Request) -> list[str]:
    """What the user is asked to agree to before a fixture's command runs again."""
    folder = request.options.cwd or os.getcwd()
    guess = "" if fixture.origin.folder else " (the fixture does not say where it ran)"
    call = Call.read(fixture.run.call)
    pin = exec_pin() if call.command else Pin.of(DEFAULT_FORMAT)
    lines = [run_line(with_options(request, cwd=None), pin, call.command), f"in {folder}{guess}"]
    if call.command and split_path(str(request.companion)):
        lines.append(f"It is read by {companion_word(request.companion)}.")
    if "env" in fixture.origin.unstored:
        lines.append("It was recorded with --env, which is not stored: export those variables.")
    return lines


def companion_word(companion: str | type) -> str:
    """A fixture knows its companion by an absolute path. People know it from where they are."""
    if not isinstance(companion, str):
        return name_of(companion)
    return relative_path(companion) if split_path(companion) else companion


def command_words(line: str) -> tuple[str, ...]:
    """The words of a typed command. A line that needs a shell gets one. Raises InvalidRequest."""
    return ("sh", "-c", line.strip()) if _shell_syntax_in(line) else _split(line)


def argument_words(line: str) -> tuple[str, ...]:
    """The typed arguments of a companion. Raises InvalidRequest."""
    if (sign := _shell_syntax_in(line)) and sign in "|&;<>":
        raise InvalidRequest(f"No shell reads a companion's arguments. Quote the {sign}.")
    return _split(line)


def _shell_syntax_in(line: str) -> str:
    found = _SHELL_SYNTAX.search(_QUOTED.sub("x", line))
    return found[0] if found else ""


def _split(line: str) -> tuple[str, ...]:
    try:
        return tuple(split_words(line))
    except ValueError as error:
        raise InvalidRequest(f"Cannot read the command: {str(error).lower()}.") from None


def editor_command(file: str, line: int | None) -> list[str]:
    editor = list(_split(os.environ.get("EDITOR") or os.environ.get("VISUAL") or "")) or ["vi"]
    file = os.path.abspath(file)
    if line is None:
        return [*editor, file]
    flags = _EDITORS_WITH_COLON.get(Path(editor[0]).name)
    return [*editor, f"+{line}", file] if flags is None else [*editor, *flags, f"{file}:{line}"]
