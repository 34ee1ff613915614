"""Finds the commands that an agent has itself put behind `workbench exec` or `workbench run`.

Unlike shell_line.py this reads any line, and only roughly. What it finds is used to deny or to
ask, never to rewrite or to allow, so a wrong reading cannot make a command more allowed.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from workbench.agents.rules import Words
from workbench.agents.shell_line import is_assignment

_QUOTED = r"""'([^']*+)'|"((?:\\.|[^"\\])*+)"|\\(.)"""
_TOKEN = (
    r"(?P<comment>\#[^\n]*+)|(?P<redirect>\d*+&?[<>]++[&|]?[ \t]*+[^\s;&|()<>`]*+)"
    rf"|(?P<separator>[;&|()`\n])|(?P<word>(?:{_QUOTED}|[^\s;&|()<>`])++)"
)
_HERE_DOCUMENT = r"""(?<!<)<<-?[ \t]*+(['"]?)(\w++)\1([^\n]*+\n)(?:[^\n]*+\n)*?\t*+\2$"""
_SHELLS = ("sh", "bash", "zsh", "dash")
# The companions to which `workbench run` hands a whole command, not a tool's arguments.
_ANY_COMMAND = ("lines", "log", "jsonl", "jc", "cc")


class WrappedCommand(NamedTuple):
    outer: Words  # as the host sees it
    inner: Words  # what would really run


def wrapped_commands(line: str) -> Iterator[WrappedCommand]:
    for words in _commands(line):
        if words[0] in ("echo", "printf"):
            continue
        inner = words
        while behind := _behind_workbench(inner):
            inner = behind
            yield WrappedCommand(words, inner)
            yield from (WrappedCommand(words, each) for each in _script_commands(inner))


def _commands(line: str) -> Iterator[Words]:
    words: list[str] = []
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\3", line, flags=re.MULTILINE)
    for token in re.finditer(_TOKEN, line.replace("\\\n", "") + "\n", re.DOTALL):
        if word := token["word"]:
            if '"' in word and ("$(" in word or "`" in word):  # a command inside double quotes
                yield from _commands(word.replace('"', " "))
            if words or not is_assignment(word):
                words.append(re.sub(_QUOTED, r"\1\2\3", word))
        elif token["separator"] and words:
            yield tuple(words)
            yield from _script_commands(words)
            words = []


def _script_commands(words: Sequence[str]) -> Iterator[Words]:
    """The commands in `sh -c SCRIPT`."""
    if os.path.basename(words[0]) in _SHELLS:
        for option, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c[a-z]*", option):
                yield from _commands(script)


def _behind_workbench(words: Words) -> Words:
    """Anything may come before it, as in `uv run workbench` or `python -m workbench`."""
    for position, (word, command) in enumerate(pairwise(words)):
        if os.path.basename(word) == "workbench" and command in ("exec", "run", "record"):
            rest = words[position + 2 :]
            split = rest.index("--") if "--" in rest else None
            own, native = ((), rest) if split is None else (rest[:split], rest[split + 1 :])
            if command == "exec" or any(word in _ANY_COMMAND for word in own):
                return (*(_program(own) or native[:1]), *native[1:])
    return ()


def _program(options: Words) -> Words:
    """The words of --program, which replace the program that would be started."""
    given = ""
    for previous, word in pairwise(("", *options)):
        if previous == "--program" or word.startswith("--program="):
            given = word.removeprefix("--program=")
    return next(_commands(given), ())
