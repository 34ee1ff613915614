"""Our part of each kind of file: a marked section, entries in JSON settings, or a whole file.

Invariant: a part changes nothing in a file but itself, and raises ValueError for a file that it
cannot parse. None stands for a file that does not exist.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from workbench.agents.hosts.host import Host, Json
from workbench.agents.rules import ALLOW, Words
from workbench.agents.setup.json_edits import KeyPath, appended, removed
from workbench.agents.setup.twins import is_ours

_START, _END = "<!-- workbench:start -->", "<!-- workbench:end -->"
_TWIN_FILE_HEADING = "# `workbench setup` writes this file from the rules beside it. Edit those.\n"


class Part(Protocol):
    def added_to(self, text: str | None, original: str | None) -> str | None:
        """With our part as it should now be. What `original` had is the user's own."""

    def taken_from(self, text: str, original: str | None) -> str | None: ...

    def shown(self, text: str) -> list[str]:
        """Our part of this text, as lines for the user."""


@dataclass
class InstructionsPart:
    lines: list[str]

    def added_to(self, text: str | None, original: str | None) -> str:
        text = text or ""
        newline = "\r\n" if "\r\n" in text else "\n"
        section = newline.join([_START, *self.lines, _END])
        if span := _section_span(text):
            return text[: span[0]] + section + (text[span[1] :] or newline)
        if not text.removeprefix("\ufeff"):
            return text + section + newline
        # The last newline keeps a line that is appended later off the marker's line.
        return text + newline * (1 if text[-1] == "\n" else 2) + section + newline

    def taken_from(self, text: str, original: str | None) -> str | None:
        if not (span := _section_span(text)):
            return text
        before, after = text[: span[0]], text[span[1] :]
        blank_line = r"(?<=\n)\r?\n\Z" if after else r"\r?\n\r?\n\Z"
        rest = re.sub(blank_line, "", before) + re.sub(r"\A\r?\n", "", after)
        if original and original[-1] != "\n" and rest in (f"{original}\n", f"{original}\r\n"):
            return original  # we ended its last line
        return rest or (None if original is None else "")

    def shown(self, text: str) -> list[str]:
        span = _section_span(text)
        return text[span[0] : span[1]].splitlines()[1:-1] if span else []


def _section_span(text: str) -> tuple[int, int] | None:
    marker = rf"^\ufeff?({_START}|{_END})[ \t]*\r?$"
    marks = list(re.finditer(marker, text, re.MULTILINE))
    if marks and [mark[1] for mark in marks] != [_START, _END]:
        raise ValueError(f"it needs one line {_START}, then one line {_END}")
    return (marks[0].start(1), marks[1].end(1)) if marks else None


@dataclass
class TwinFilePart:
    host: Host
    rules: list[Any]

    def added_to(self, text: str | None, original: str | None) -> str | None:
        self.taken_from(text or "", original)
        return _TWIN_FILE_HEADING + self.host.twin_file_text(self.rules) if self.rules else None

    def taken_from(self, text: str, original: str | None) -> None:
        if text and not text.removeprefix("\ufeff").startswith(_TWIN_FILE_HEADING.rstrip()):
            raise ValueError("workbench did not write it")

    def shown(self, text: str) -> list[str]:
        rules = text.replace("\r\n", "\n").partition("\n")[2].strip()
        return [" ".join(rule.split()) for rule in re.split(r"\n\n|(?<=\))\n", rules) if rule]


@dataclass
class SettingsPart:
    host: Host
    has_hook: bool = False
    rules: dict[Words, list[str]] = field(default_factory=dict)

    def added_to(self, text: str | None, original: str | None) -> str | None:
        changed = text if text and text.strip("\ufeff \t\r\n") else f"{text or ''}{{}}\n"
        start = changed
        if self.has_hook and not self.hook_paths(changed):
            handler = {"type": "command", "command": hook_command(self.host)}
            group = {"matcher": self.host.tool, "hooks": [handler]}
            changed = appended(changed, ("hooks", self.host.event), group)
        for keys, entries in self.rules.items():
            for entry in entries:
                if entry not in (_at(self.host.settings(changed), keys) or []):
                    changed = appended(changed, keys, entry)
        # An allow twin with no original goes even if the user wrote it: it allows too much.
        own = {(keys, entry) for keys, entry, allows in self._twins(original) if not allows}
        for keys, entry, _ in self._twins(changed):
            is_stale = entry not in self.rules.get(keys, []) and "workbench show" not in entry
            if is_stale and (keys, entry) not in own:
                changed = self._without_entry(changed, keys, entry, original)
        return text if changed == start else changed

    def taken_from(self, text: str, original: str | None) -> str | None:
        changed, own = text, set(self._twins(original))
        for keys, entry, allows in self._twins(text):
            if (keys, entry, allows) not in own:
                changed = self._without_entry(changed, keys, entry, original)
        for path in reversed(self.hook_paths(changed)):
            alone = len(_at(self.host.settings(changed), path[:-1])) == 1
            changed = self._without(changed, path[:-2] if alone else path, original)
        is_empty = changed != text and "".join(changed.split()) == "{}"
        return None if is_empty and original is None else changed

    def shown(self, text: str) -> list[str]:
        settings = self.host.settings(text)
        hooks = [(path[:2], _at(settings, path)["command"]) for path in self.hook_paths(text)]
        entries = [*hooks, *((keys, entry) for keys, entry, _ in self._twins(text))]
        return [
            f"{'.'.join(map(str, keys))}: {json.dumps(entry, ensure_ascii=False)}"
            for keys, entry in entries
        ]

    def hook_paths(self, text: str) -> list[KeyPath]:
        """Where the file calls our hook."""
        settings, keys = self.host.settings(text), ("hooks", self.host.event)
        paths = [
            (*keys, group, "hooks", handler)
            for group in _positions(settings, keys)
            for handler in _positions(settings, (*keys, group, "hooks"))
        ]
        call = f"workbench hook {self.host.name}"
        return [path for path in paths if call in str(_at(settings, (*path, "command")))]

    def _twins(self, text: str | None) -> Iterator[tuple[Words, str, bool]]:
        """Each entry that has the form of ours: its list, itself, and whether it allows."""
        for keys, rules in self.host.rules_in_settings(text or "").items():
            for rule in rules:
                if is_ours(self.host, rule):
                    yield keys, rule.written, rule.decision == ALLOW

    def _without_entry(self, text: str, keys: Words, entry: str, original: str | None) -> str:
        position = _at(self.host.settings(text), keys).index(entry)
        return self._without(text, (*keys, position), original)

    def _without(self, text: str, path: KeyPath, original: str | None) -> str:
        """Also without each list and object that is left empty, unless the user had it."""
        had = self.host.settings(original or "")
        text = removed(text, path)
        while (path := path[:-1]) and not _at(self.host.settings(text), path):
            if _at(had, path) is not None:
                break
            text = removed(text, path)
        return text


def hook_command(host: Host) -> str:
    """It succeeds in silence where workbench is missing or older, so that it blocks nobody."""
    return f"workbench hook {host.name} 2>/dev/null || true"


def _at(settings: Json, path: KeyPath) -> Any:
    value: Any = settings
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _positions(settings: Json, path: KeyPath) -> range:
    value = _at(settings, path)
    return range(len(value) if isinstance(value, list) else 0)
