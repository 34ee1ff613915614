"""What `hook` and `setup` need to know of an agent, and how any agent's files are read."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from workbench.agents.rules import PermissionRule, Rulebook, RuleList, Words

Json = dict[str, Any]

LARGEST_FILE = 8 * 1024 * 1024
UNUSABLE = (OSError, ValueError, RecursionError)  # what reading and parsing a file may raise


class RuleFile(NamedTuple):
    path: str
    editable: bool
    # From the file's text to its rules, by the keys of their list. Raises ValueError.
    parse: Callable[[str], dict[Words, list[PermissionRule]]]


class RulePattern(NamedTuple):
    """The commands that a rule is about, as far as they can be told."""

    starts: list[Words]  # the literal words with which they may start
    open_ended: bool  # whether more words may follow


class Host(ABC):
    name: str
    title: str
    instructions_file: str
    hook_file: str
    event = "PreToolUse"
    tool = "Bash"
    own_fields: Json = {}  # what its calls hold that no other agent's do, with sample values
    can_ask = False  # whether a hook may safely answer "ask"
    after_setup = ""  # what the user must still do
    # For rules that are not in a JSON list: the name of our file of twins, beside the user's own.
    twin_file = ""

    def is_caller(self, call: Json) -> bool:
        """Other agents load these agents' hook files, and take the same reply to mean more."""
        expected = call.get("hook_event_name") == self.event and call.get("tool_name") == self.tool
        foreign = call.keys() & {"cursor_version", "conversation_id", "toolName"}
        return expected and not foreign and call.keys() >= self.own_fields.keys()

    @abstractmethod
    def rewrite(self, tool_input: Json) -> Json:
        """The reply that runs another command in place of the one asked for."""

    def refuse(self, decision: str, reason: str) -> Json:
        """The reply that denies the command, or asks about it."""
        return self._reply(permissionDecision=decision, permissionDecisionReason=reason)

    @abstractmethod
    def rule_files(self, folder: str, root: str) -> Iterable[RuleFile]:
        """Those that may apply to a command in `folder`. They need not exist."""

    @abstractmethod
    def pattern(self, rule: PermissionRule) -> RulePattern: ...

    @abstractmethod
    def twin(self, rule: PermissionRule) -> Any:
        """The rule for the same commands behind the prefix, as it would be written.

        That is the rule itself if it already covers both, and None if no twin can be written.
        """

    @abstractmethod
    def show_rules(self, root: str, rulebook: Rulebook) -> Iterable[tuple[str, Words, Any]]:
        """What allows `workbench show`: each file, the keys of its list, and the rule."""

    def settings(self, text: str) -> Json:
        """What a JSON file of this agent holds. Raises ValueError."""
        return settings_in(text)

    def rules_in_settings(self, text: str) -> dict[Words, list[PermissionRule]]:
        return {}

    def turns_hooks_off(self, settings: Json) -> bool:
        return False

    def twin_file_text(self, rules: list[Any]) -> str:
        raise NotImplementedError

    def rulebook(self, folder: str, root: str) -> Rulebook:
        rulebook, seen = Rulebook([], {}), set()
        for path, editable, parse in self.rule_files(folder, root):
            try:
                if (text := read_text(path)) is None or os.path.realpath(path) in seen:
                    continue
                seen.add(os.path.realpath(path))
                found = parse(text)
                rulebook.lists.extend(RuleList(path, found[keys], editable, keys) for keys in found)
            except UNUSABLE as error:
                rulebook.unreadable[path] = cause_of(error)
        return rulebook

    def _reply(self, **fields: object) -> Json:
        return {"hookSpecificOutput": {"hookEventName": self.event, **fields}}


def read_text(path: str) -> str | None:
    """None if there is no such file. Raises OSError or ValueError."""
    try:
        size = os.stat(path).st_size
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not os.path.isfile(path):
        raise ValueError("it is not a file")
    if size > LARGEST_FILE:
        raise ValueError(f"it is larger than {LARGEST_FILE:,} bytes")
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read()


def cause_of(error: Exception) -> str:
    return str(getattr(error, "strerror", error))


def settings_in(text: str) -> Json:
    """A JSON object. A file that is blank holds no settings."""
    settings = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def without_comments(text: str) -> str:
    """JSON in which spaces stand for each comment, so that all else keeps its position."""
    if "//" not in text and "/*" not in text:
        return text
    string_or_comment = r'("(?:\\.|[^"\\])*+")|//[^\r\n]*+|/\*[\s\S]*?\*/'
    return re.sub(string_or_comment, lambda found: found[1] or " " * len(found[0]), text)


def strings_at(settings: Json, keys: Words) -> list[str]:
    value: Any = settings
    for key in keys:
        if not isinstance(value, dict):
            raise ValueError(f"{'.'.join(keys[:-1])} is not an object")
        if (value := value.get(key)) is None:
            return []
    if not isinstance(value, list):
        raise ValueError(f"{'.'.join(keys)} is not a list")
    return [each for each in value if isinstance(each, str)]


def files_in(folder: str, suffix: str) -> list[str]:
    """A folder that cannot be listed is given itself, so that it is reported as unreadable."""
    try:
        return [os.path.join(folder, n) for n in sorted(os.listdir(folder)) if n.endswith(suffix)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        return [folder]


def project_folders(*starts: str | None) -> Iterator[str]:
    """Where an agent may have found settings: from each start up to its repository's top.

    For a linked git worktree, the main checkout too, whose local settings agents share with it.
    """
    for folder in filter(None, starts):
        while True:
            yield folder
            if os.path.lexists(marker := os.path.join(folder, ".git")):
                if os.path.isfile(marker):
                    target = (read_text(marker) or "").removeprefix("gitdir:").strip()
                    main, is_linked, _ = target.rpartition("/.git/worktrees/")
                    if is_linked:
                        yield os.path.join(folder, main)
                break
            folder, name = os.path.split(folder)
            if not name:
                break
