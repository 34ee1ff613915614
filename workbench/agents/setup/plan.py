"""Works out every change that `setup` or `setup --remove` makes, and then makes them together.

Invariant: planning writes nothing, so a dry run shows exactly what a real one does.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from engine import project as trust
from engine.project import Project
from workbench.agents.hosts.host import UNUSABLE, Host, cause_of
from workbench.agents.setup.files import can_write, read, write_all
from workbench.agents.setup.instructions import section_lines
from workbench.agents.setup.journal import FileHistory, Journal, digest
from workbench.agents.setup.parts import InstructionsPart, Part, SettingsPart, TwinFilePart
from workbench.agents.setup.twins import plan_twins


class FileEdit(NamedTuple):
    path: str
    part: Part
    old: str | None
    new: str | None


@dataclass
class SetupPlan:
    agent: str
    host: Host | None  # None for an agent that only reads AGENTS.md
    project: Project
    root: str  # the project's, or the working directory outside any
    journal: Journal = field(default_factory=Journal.load)
    edits: list[FileEdit] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)  # what is wrong with each file
    shared: list[str] = field(default_factory=list)  # files whose part another setup still needs
    obstacles: list[str] = field(default_factory=list)  # why no allow rule has a twin
    changes_trust: bool = False

    def add(self, with_hook: bool) -> None:
        was_set_up = self.has_hook()
        for path, part in self._parts(with_hook).items():
            try:
                self._add_to(path, part, was_set_up)
            except UNUSABLE as error:
                self.left_alone[path] = cause_of(error)
        if self.project.root and not trust.is_granted(self.root):
            self.changes_trust = True
            self.journal.trusted.append(self.root)
            self.journal.note_folders_for(trust.grant_file(self.root))

    def remove(self) -> None:
        parts = self._parts(with_hook=True)
        for path in list(self.left_alone):
            if os.path.realpath(path) not in self.journal.files:  # then it holds nothing of ours
                del self.left_alone[path]
        for path, part in parts.items():
            try:
                self._take_from(path, part)
            except UNUSABLE as error:
                self.left_alone[path] = cause_of(error)
        users = (user for history in self.journal.files.values() for user in history.users)
        if self.root in self.journal.trusted and all(root != self.root for root, _ in users):
            self.changes_trust = True
            self.journal.trusted = [root for root in self.journal.trusted if root != self.root]

    def write_files(self) -> None:
        """Raises OSError."""
        write_all({edit.path: edit.new for edit in self.edits})

    def write_state(self) -> None:
        """Raises OSError."""
        if self.changes_trust:
            (trust.grant if self.root in self.journal.trusted else trust.withdraw)(self.root)
        self.journal.save()

    def has_hook(self) -> bool:
        """In a clone of a project that was set up, it has, though the journal knows nothing."""
        with suppress(*UNUSABLE):
            if self.host and (text := read(os.path.join(self.root, self.host.hook_file))):
                return bool(SettingsPart(self.host).hook_paths(text))
        return False

    def _parts(self, with_hook: bool) -> dict[str, Part]:
        instructions = self.host.instructions_file if self.host else "AGENTS.md"
        section = InstructionsPart(section_lines(self.project))
        parts: dict[str, Part] = {os.path.join(self.root, instructions): section}
        if not (with_hook and (host := self.host)):
            return parts
        rulebook = host.rulebook(self.root, self.root)
        wanted, self.obstacles = plan_twins(host, rulebook, self.root, self.project.routes)
        self.left_alone |= rulebook.unreadable
        hook_file = os.path.join(self.root, host.hook_file)
        parts[hook_file] = SettingsPart(host, has_hook=True)
        names = {os.path.realpath(hook_file): hook_file}  # a link must not make two files of one
        for (path, keys), rules in wanted.items():
            path = names.setdefault(os.path.realpath(path), path)
            part = parts.setdefault(path, SettingsPart(host) if keys else TwinFilePart(host, rules))
            if isinstance(part, SettingsPart):
                part.rules.setdefault(keys, []).extend(rules)
        return parts

    def _add_to(self, path: str, part: Part, was_set_up: bool) -> None:
        old, real = read(path), os.path.realpath(path)
        history = self.journal.files.get(real)
        if history or not isinstance(part, SettingsPart) or (was_set_up and self._holds(path)):
            original = _without_our_part(part, old, history)
        else:
            original = old  # any twin in it is the user's own
        new = part.added_to(old, original)
        self._edit(path, part, old, new)
        if history or new != original:
            others = self._other_users(history)
            self.journal.files[real] = FileHistory(original, digest(new), [*others, self._user])
            self.journal.note_folders_for(path)

    def _take_from(self, path: str, part: Part) -> None:
        real = os.path.realpath(path)
        history = self.journal.files.get(real)
        if history and (others := self._other_users(history)):
            self.shared += [path] * (others != history.users)
            history.users = others
        elif history or self._holds(path):
            old = read(path)
            new = _without_our_part(part, old, history)
            self._edit(path, part, old, new)
            self.journal.files.pop(real, None)
            if old is not None and new is None and not history:
                parents = map(str, Path(path).parents)
                self.journal.folders += filter(self._holds, parents)

    def _edit(self, path: str, part: Part, old: str | None, new: str | None) -> None:
        if new != old:
            if not can_write(path):
                raise ValueError("it cannot be written")
            self.edits.append(FileEdit(path, part, old, new))

    def _holds(self, path: str) -> bool:
        return path.startswith(os.path.join(self.root, ""))

    @property
    def _user(self) -> list[str]:
        return [self.root, self.agent]

    def _other_users(self, history: FileHistory | None) -> list[list[str]]:
        users = history.users if history else []
        return [user for user in users if user != self._user and os.path.isdir(user[0])]


def _without_our_part(part: Part, text: str | None, history: FileHistory | None) -> str | None:
    if history and history.digest == digest(text):
        return history.original
    return None if text is None else part.taken_from(text, history.original if history else None)
