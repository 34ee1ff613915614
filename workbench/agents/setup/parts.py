"""Our part of each kind of file: a marked section, entries in settings, or rules of our own.

Invariant: a part changes nothing in a file but itself, and raises ValueError for a file that it
cannot parse. None stands for a file that does not exist.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from engine.routing import tool_name
from workbench.agents.setup.json_edits import (
    KeyPath,
    appended,
    list_at,
    removed,
    settings_in,
    value_at,
)


class Removable(Protocol):
    def taken_from(self, text: str, original: str | None) -> str | None:
        """`original` is the file as setup found it, if that is known. What it had is the user's."""

    def shown(self, text: str) -> list[str]:
        """Our part of this text, as lines for the user."""


class FilePart(Removable, Protocol):
    def added_to(self, text: str | None) -> str:
        """With our part as it should now be."""


@dataclass
class MarkedLines:
    """Lines between two comments, in Markdown or in a file whose comments start with #."""

    lines: Sequence[str] = ()
    comment: str = "<!-- {} -->"

    def added_to(self, text: str | None) -> str:
        text = text or ""
        newline = "\r\n" if "\r\n" in text else "\n"
        start, end = (self.comment.format(f"workbench:{mark}") for mark in ("start", "end"))
        section = newline.join([start, *self.lines, end])
        if span := self._span(text):
            return text[: span[0]] + section + (text[span[1] :] or newline)
        if not text.removeprefix("\ufeff"):
            return text + section + newline
        # The last newline keeps a line that is appended later off the marker's line.
        return text + newline * (1 if text[-1] == "\n" else 2) + section + newline

    def taken_from(self, text: str, original: str | None) -> str | None:
        """Only the last character of `original` is needed."""
        if not (span := self._span(text)):
            return text
        before = re.sub(r"(?<=\n)\r?\n\Z", "", text[: span[0]])
        after = re.sub(r"\A\r?\n", "", text[span[1] :])
        if original and original[-1] != "\n" and not after:
            before = re.sub(r"\r?\n\Z", "", before)  # we ended its last line
        return before + after or (None if original is None else "")

    def shown(self, text: str) -> list[str]:
        span = self._span(text)
        return text[span[0] : span[1]].splitlines()[1:-1] if span else []

    @staticmethod
    def _span(text: str) -> tuple[int, int] | None:
        marker = r"(?m)^\ufeff?((?:<!--|#) workbench:(start|end)(?: -->)?)[ \t]*\r?$"
        marks = list(re.finditer(marker, text))
        if marks and [mark[2] for mark in marks] != ["start", "end"]:
            raise ValueError("it needs one line workbench:start, then one line workbench:end")
        return (marks[0].start(1), marks[1].end(1)) if marks else None


_OUR_HOOK = re.compile(r"\bworkbench (?:hook \w|shell --save ..CLAUDE_ENV_FILE)")
_SHOW_RULES = ("Bash(workbench show *)", "run_shell_command(workbench show)")
_RULE_LISTS = (
    *(("permissions", name) for name in ("allow", "ask", "deny")),
    *(("tools", name) for name in ("core", "allowed", "confirmationRequired", "exclude")),
)
# Release 0.2.0 gave each rule on one of these programs a twin: the same rule with this prefix.
_PREFIX = "workbench exec -- "
_TWINNED = (
    "gcc g++ cc c++ clang clang++ make gmake ninja cmake cargo go tsc eslint jest vitest pytest "
    "ruff mypy pip uv uvx poetry pdm pipenv pipx hatch tox nox unittest python npm npx pnpm yarn "
    "bunx env rustc ctest meson mvn mvnw gradle gradlew javac bazel docker dotnet swift bundle "
    "composer"
)


@dataclass
class Settings:
    """A hook and a rule in JSON. Taking them out also takes the hook and the twins of 0.2.0."""

    entries: Sequence[tuple[tuple[str, ...], Any]] = ()  # the keys of a list, and what goes in it
    has_twins: bool = False  # whether 0.2.0 may have written here
    routed: Sequence[str] = ()  # the programs of the project's routes, whose rules it twinned too

    def added_to(self, text: str | None) -> str:
        text = text if text and text.strip("\ufeff \t\r\n") else f"{text or ''}{{}}\n"
        for keys, entry in self.entries:
            settings = settings_in(text)
            is_our_hook = keys[0] == "hooks" and any(p[:2] == keys for p in _hook_paths(settings))
            if not (is_our_hook or entry in list_at(settings, keys)):
                text = appended(text, keys, entry)
        return text

    def taken_from(self, text: str, original: str | None) -> str | None:
        settings, had = settings_in(text), settings_in(original)
        hooks = list(_hook_paths(settings))
        if not (hooks or self.has_twins):
            return text
        rules = [
            path for path, rule in _rules(settings) if self._is_ours(path, rule, settings, had)
        ]
        changed = text
        for path in reversed([*hooks, *rules]):
            is_alone = path in hooks and len(value_at(settings_in(changed), path[:-1])) == 1
            changed = _without(changed, path[:-2] if is_alone else path, had)
        is_empty = changed != text and "".join(changed.split()) == "{}"
        return None if is_empty and original is None else changed

    def shown(self, text: str) -> list[str]:
        settings = settings_in(text)
        hooks = [(path, value_at(settings, path)["command"]) for path in _hook_paths(settings)]
        return [
            f"{path[0]}.{path[1]}: {json.dumps(entry, ensure_ascii=False)}"
            for path, entry in (*hooks, *_rules(settings))
        ]

    def _is_ours(self, path: KeyPath, rule: str, settings: object, had: object) -> bool:
        """In doubt it is the user's."""
        now, before = list_at(settings, path[:-1]), list_at(had, path[:-1])
        if rule in before:
            return False
        if rule in _SHOW_RULES:
            return path[1] in ("allow", "allowed", "core")
        program = tool_name(re.split(r"[ :*)]", rule.partition(_PREFIX)[2])[0])
        routed = (*_TWINNED.split(), *map(tool_name, self.routed))
        is_start = f"{_PREFIX}{program}*" in rule  # as `py*` is of pytest
        is_routed = any(
            name.startswith(program) if is_start else name == program for name in routed
        )
        has_original = _PREFIX in rule and rule.replace(_PREFIX, "", 1) in (*now, *before)
        return self.has_twins and is_routed and has_original


def _hook_paths(settings: dict[str, Any]) -> Iterator[KeyPath]:
    for event in ("PreToolUse", "BeforeTool", "SessionStart"):
        for place, group in enumerate(list_at(settings, ("hooks", event))):
            for handler, each in enumerate(list_at(group, ("hooks",))):
                if _OUR_HOOK.search(str(value_at(each, ("command",)))):
                    yield "hooks", event, place, "hooks", handler


def _rules(settings: dict[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    """Those that name workbench, whoever wrote them."""
    for keys in _RULE_LISTS:
        for place, rule in enumerate(list_at(settings, keys)):
            if isinstance(rule, str) and "workbench " in rule:
                yield (*keys, place), rule


def _without(text: str, path: KeyPath, had: object) -> str:
    """Also without each list and object that is left empty, unless the user had it."""
    text = removed(text, path)
    while (path := path[:-1]) and not value_at(settings_in(text), path):
        if value_at(had, path) is not None:
            break
        text = removed(text, path)
    return text


_TABLE = "shell_environment_policy"
_HEADING = rf"(?m)^\[ *{_TABLE}\.set *\][^\r\n]*"
_ENTRY = r"BASH_ENV = '[^'\n]*workbench shell[^'\n]*'"
# In Codex's sandbox bash cannot ask whether stdin is a socket, and so takes itself for a remote
# login, which reads no BASH_ENV. It makes no such guess when it is inside another shell.
_LEVEL = "SHLVL = '5'"


@dataclass
class CodexVariables:
    """BASH_ENV, among the variables that Codex's config.toml sets for commands."""

    bash_env: str = ""

    def added_to(self, text: str | None) -> str:
        text, entry = text or "", f"BASH_ENV = '{self.bash_env}'"
        if re.search(_ENTRY, text):
            return re.sub(_ENTRY, lambda _: entry, text)
        wanted = tomllib.loads(text.removeprefix("\ufeff"))
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = newline * (0 if not text.strip("\ufeff") else 1 if text[-1] == "\n" else 2)
        lines = f"{newline}{entry}{newline}{_LEVEL}"
        # TOML has several ways to write a table, so each place is tried and the result is read.
        attempts = [f"{text}{gap}[{_TABLE}.set]{lines}{newline}"]
        for pattern, added in (
            (_HEADING, lines),
            (r"\bset *= *\{", f" {entry}, {_LEVEL},"),
            (r"\bset *= *\{", f" {entry}, {_LEVEL} "),
            (rf"(?m)^\[ *{_TABLE} *\][^\r\n]*", lines.replace("\n", "\nset.")),
        ):
            ends = (found.end() for found in re.finditer(pattern, text))
            attempts += [text[:end] + added + text[end:] for end in ends]
        with suppress(AttributeError):
            wanted.setdefault(_TABLE, {}).setdefault("set", {}).update(tomllib.loads(lines))
            for attempt in attempts:
                with suppress(ValueError):
                    if tomllib.loads(attempt.removeprefix("\ufeff")) == wanted:
                        return attempt
        raise ValueError(f"{_TABLE}.set must be a table with a heading, and without SHLVL")

    def taken_from(self, text: str, original: str | None) -> str | None:
        line = r"\r?\n(?:set\.)?"
        rest = re.sub(rf"{line}{_ENTRY}(?:{line}{_LEVEL})?| {_ENTRY}, {_LEVEL}[, ]", "", text)
        if rest != text and not re.search(_HEADING, original or ""):
            empty_table = rf"(?:(?<=\n)\r?\n)?\[{_TABLE}\.set\]\r?\n(?=\s*(?:\[|\Z))"
            rest = re.sub(empty_table, "", rest)
        return None if not rest and original is None and text else rest

    def shown(self, text: str) -> list[str]:
        return [f"{_TABLE}.set.{entry}" for entry in re.findall(f"{_ENTRY}|{_LEVEL}", text)]


_TWIN = re.compile(
    r'pattern=\["workbench", "(?:show|exec", "--",)'
    r'|(?:Prefix|Regex) = "workbench (?:show"|exec -- )'
)


class TwinFile:
    """A file of rules that 0.2.0 wrote for Codex or Gemini CLI. A rule that was added stays."""

    def taken_from(self, text: str, original: str | None) -> str | None:
        if not text.removeprefix("\ufeff").startswith("# `workbench setup` writes this file"):
            return text
        kept = "".join(rule for rule in self._rules(text) if not _TWIN.search(rule))
        return kept if kept.strip() else None

    def shown(self, text: str) -> list[str]:
        return [" ".join(rule.split()) for rule in self._rules(text) if rule.strip()]

    @staticmethod
    def _rules(text: str) -> list[str]:
        """All but the heading, cut before each rule and after each of Codex's."""
        return re.split(r"(?m)^(?=\[\[rule\]\]|prefix_rule)|(?<=\"\)\n)", text.partition("\n")[2])
