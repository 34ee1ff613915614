"""Command lines that the app shows, copies or reads: always quoted, never given to a shell."""

import os
import shlex
from pathlib import Path

from engine.authoring.loading import name_of, split_path
from engine.envelope.formats import DEFAULT_FORMAT
from engine.envelope.pin import Pin
from engine.execution.request import Options, Request
from engine.fixtures.fixture import Fixture
from engine.result.errors import InvalidRequest

_SHELL_OPERATORS = {"|", "||", "&&", ";", ">", ">>", "<", "2>&1", "&"}
_EDITORS_WITH_COLON = {"code": ["--goto"], "codium": ["--goto"], "subl": [], "zed": [], "hx": []}


def run_line(request: Request, pin: Pin) -> str:
    """The `workbench run` line that gives the envelope on view."""
    words = ["workbench", "run", companion_word(request)]
    default = Pin.of(pin.format)
    changed: dict[str, object] = {
        "format": pin.format != DEFAULT_FORMAT and pin.format,
        "budget": pin.budget != default.budget and pin.budget,
        "namespace": pin.namespace != default.namespace and pin.namespace,
    }
    changed = {name: value for name, value in changed.items() if value}
    for name, value, usual in zip(Options._fields, request.options, Options(), strict=True):
        if value != usual:
            changed[name] = shlex.join(value) if isinstance(value, tuple) else value
    for name, setting in changed.items():
        flag = "--param" if name == "params" else "--" + name.replace("_", "-")
        values = (
            [f"{k}={v}" for k, v in setting.items()] if isinstance(setting, dict) else [setting]
        )
        for text in map(str, values):
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join([*words, *(["--", *request.args] if request.args else [])])


def rerun_lines(fixture: Fixture, request: Request) -> list[str]:
    """What the user is asked to agree to before a fixture's command runs again."""
    bare = request._replace(options=request.options._replace(cwd=None))
    folder = request.options.cwd or os.getcwd()
    guess = " (the fixture does not say where it ran)" * (fixture.origin.folder is None)
    lines = [run_line(bare, Pin.of(DEFAULT_FORMAT)), f"in {folder}{guess}"]
    if "env" in fixture.origin.unstored:
        lines.append("It was recorded with --env, which is not stored: export those variables.")
    return lines


def companion_word(request: Request) -> str:
    """A fixture knows its companion by an absolute path. People know it from where they are."""
    companion = request.companion
    if not isinstance(companion, str):
        return name_of(companion)
    return os.path.relpath(companion) if split_path(companion) else companion


def typed_words(line: str) -> tuple[str, ...]:
    try:
        bare = shlex.split(line, posix=False)  # keeps the quotes, so a quoted | is no operator
    except ValueError:
        bare = []
    if operator := next((word for word in bare if word in _SHELL_OPERATORS), None):
        raise InvalidRequest(
            f"No shell runs this line, so {operator} has no effect. Use sh -c '…'."
        )
    try:
        return tuple(shlex.split(line))
    except ValueError as error:
        raise InvalidRequest(f"Cannot read the command: {str(error).lower()}.") from None


def editor_command(file: str, line: int | None) -> list[str]:
    editor = list(typed_words(os.environ.get("EDITOR") or os.environ.get("VISUAL") or "")) or ["vi"]
    file = os.path.abspath(file)
    if line is None:
        return [*editor, file]
    flags = _EDITORS_WITH_COLON.get(Path(editor[0]).name)
    return [*editor, f"+{line}", file] if flags is None else [*editor, *flags, f"{file}:{line}"]
