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
# The built-ins that choose their own program. Any other companion may run the words after `--`.
FIXED_PROGRAM = (
    *("cargo-build", "cargo-test", "demo", "eslint", "git-diff", "git-log", "git-overview"),
    *("git-status", "git-worktrees", "go-build", "go-test", "jest", "mypy", "pytest"),
    *("repo-summary", "rg-files", "rg-search", "ruff", "tsc", "vitest"),
)


class WrappedCommand(NamedTuple):
    outer: Words  # as the host sees it
    inner: Words  # what would really run


def wrapped_commands(line: str) -> Iterator[WrappedCommand]:
    for words in _commands(line):
        if words[0] not in ("echo", "printf"):
            yield from (WrappedCommand(words, inner) for inner in _all_behind(words))


def _all_behind(words: Words) -> Iterator[Words]:
    """Also what is behind a second `workbench`, and in a shell's script."""
    waiting, seen = [words], {words}
    while waiting:
        for inner in _behind_workbench(waiting.pop()):
            if inner and inner not in seen:
                seen.add(inner)
                waiting.append(inner)
                yield inner
                yield from _script_commands(inner)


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


def _behind_workbench(words: Words) -> list[Words]:
    """Each command that it may start. Anything may come before it, as in `uv run workbench`."""
    for position, (word, command) in enumerate(pairwise(words)):
        if os.path.basename(word) == "workbench" and command in ("exec", "run", "record", "open"):
            rest = words[position + 2 :]
            if "--" in rest:
                own, native = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
            else:
                own, native = ((), rest) if command == "exec" else (rest, ())
            program = _program(own)
            if command == "exec":
                return [(*(program or native[:1]), *native[1:])]
            if program:  # it replaces the companion's own program, or else the first word
                return [(*program, *native), (*program, *native[1:])]
            names_a_program = native and not native[0].startswith("-")
            return [native] if names_a_program and _companion(own) not in FIXED_PROGRAM else []
    return []


def _companion(options: Words) -> str:
    """Empty if it is in doubt: the word after an option may be that option's value."""
    for previous, word in pairwise(("", *options)):
        if not word.startswith("-") and (not previous.startswith("-") or "=" in previous):
            return word
    return ""


def _program(options: Words) -> Words:
    """The words of --program, which replace the program that would be started."""
    given = ""
    for previous, word in pairwise(("", *options)):
        if previous == "--program" or word.startswith("--program="):
            given = word.removeprefix("--program=")
    return next(_commands(given), ())
