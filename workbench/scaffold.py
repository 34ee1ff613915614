"""Writes the file that a new companion starts from. It imports none, and overwrites nothing."""

import re
import shlex
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path

from engine.authoring.names import built_in_names
from engine.result.errors import InvalidRequest

_PLAIN = '''\
"""A companion to make your own. In `workbench open`, saving this file replays the run."""

from typing import Any

from engine import Capture, Companion, Preview, Record


class Matches(Companion):
    """Lines of any command that hold a word."""

    command = ()  # such as ("make",); the arguments after -- are appended
    streams = ("stdout", "stderr")

    def __init__(self, word: str = "") -> None:  # --param word=warning
        self.word = word
        self.examples = Preview()  # keeps a few, counts all, and is trimmed first

    def on_record(self, record: Record) -> None:
        if self.word in record.plain:
            self.examples.add(record.plain)

    def parse(self, capture: Capture) -> object:
        return {
            "MatchLines": capture.exact(self.examples.total),  # null if the run was cut short
            "ObservedMatchLines": self.examples.total,
            "Complete": capture.complete,
            "Items": self.examples,
        }

    def summarize(self, data: Any) -> str:
        known = "" if data["Complete"] else "at least "
        return f"Matching lines: {known}{data['ObservedMatchLines']:,}."
'''

# What to try first, for the sources that cannot do without arguments.
_FIRST_TRIES = {
    None: "workbench open {} -- ls -l",
    "lines": "workbench open {} -- ls -l",
    "jc": "workbench open {} --param parser=ls -- ls -l",
    "jsonl": "workbench open {} -- echo '[1, 2, 3]'",
    "mypy": "workbench open {} -- .",
    "rg-search": "workbench open {} -- TODO .",
    "sarif": "ruff check --output-format sarif | workbench transform {}",
}


def scaffold(name: str, source: str | None = None, folder: Path = Path("companions")) -> Path:
    """Write `folder`/`name`.py: a small working companion, or a copy of the built-in `source`."""
    stem = name.strip().removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", stem):
        raise InvalidRequest(
            f"{name!r} cannot name a companion. Use up to 64 letters, digits, - and _, starting "
            "with a letter or a digit, as in make-warnings."
        )
    code = _PLAIN.encode() if source is None else _built_in(source)
    path = folder / f"{stem}.py"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(code)
    except OSError as error:
        if isinstance(error, FileExistsError) and folder.is_dir():
            raise InvalidRequest(f"{path} already exists. Choose another name.") from None
        raise InvalidRequest(
            f"Cannot write {path}: {error.strerror}. Make {folder} a folder that you can write to."
        ) from None
    return path


def next_command(path: Path, source: str | None) -> str:
    """A line for the shell that shows the new file at work."""
    return _FIRST_TRIES.get(source, "workbench open {}").format(shlex.quote(str(path)))


def _built_in(name: str) -> bytes:
    names = built_in_names()
    if name not in names:
        close = get_close_matches(name.lower(), names, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"They are {', '.join(names)}."
        raise InvalidRequest(f"No built-in is named {name!r}. {advice}")
    return (files("engine.companions") / f"{name.replace('-', '_')}.py").read_bytes()
