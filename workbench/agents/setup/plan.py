"""Works out every change that `setup` or `setup --remove` makes, and then makes them together.

Planning writes nothing, so a dry run shows exactly what a real one does. A journal in the user's
state folder says what setup found, so that `--remove` can put that back. It names a change before
the change is made and until it is undone, so setup can be killed at any point. Without it, as in a
teammate's clone, `--remove` still takes out what it recognises as ours.
"""

import hashlib
import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from engine.project import Project, grant, grant_file, is_granted, state_folder, withdraw
from engine.system import IS_WINDOWS
from workbench.agents.setup.files import (
    UNUSABLE,
    can_write,
    discard_unfinished,
    missing_folders,
    read,
    write_all,
)
from workbench.agents.setup.hosts import HOSTS, NoWay, is_only_ours, users_text
from workbench.agents.setup.instructions import section_lines
from workbench.agents.setup.parts import (
    CodexVariables,
    FilePart,
    MarkedLines,
    Removable,
    Settings,
    TwinFile,
)
from workbench.agents.shell import LOADER, functions_for

_OLD_HOOK_FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")


@dataclass
class FileHistory:
    original: str | None  # the file without our part; None if there was no file
    digest: str  # of the file as setup left it; empty if `original` is only its last character
    users: list[list[str]]  # the root and the agent of each setup that needs our part
    has_twins: bool = True  # a record of 0.2.0 lacks this


@dataclass
class Journal:
    files: dict[str, FileHistory] = field(default_factory=dict)  # by real path
    folders: list[str] = field(default_factory=list)  # those that setup made
    trusted: list[str] = field(default_factory=list)  # the roots that setup trusted

    @classmethod
    def load(cls) -> "Journal":
        try:
            stored = json.loads(read(cls.path()) or "{}")
            files = {path: FileHistory(**each) for path, each in stored["files"].items()}
            return cls(files, stored["folders"], stored["trusted"])
        except (*UNUSABLE, KeyError, TypeError, AttributeError):
            return cls()

    @staticmethod
    def path() -> str:
        return os.path.join(state_folder(), "setup.json")

    def note_folders_for(self, path: str) -> None:
        self.folders = sorted({*self.folders, *missing_folders(path)})

    def save(self) -> None:
        """Only the user can read it. It goes when nothing is set up. Raises OSError."""
        self.note_folders_for(self.path())
        text = json.dumps(asdict(self), indent=1) if self.files or self.trusted else None
        write_all({self.path(): text}, new_mode=0o600)

    def remove_empty_folders(self) -> None:
        # The state folder is ours even if a setup was killed before it could note that.
        for folder in sorted({*self.folders, state_folder()}, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        self.folders = list(filter(os.path.isdir, self.folders))


class FileEdit(NamedTuple):
    path: str
    part: Removable
    old: str | None
    new: str | None


class SetupPlan:
    def __init__(self, agent: str, project: Project, root: str) -> None:
        """`root` is the project's, or the working directory outside any."""
        self.agent, self.project, self.root = agent, project, root
        self.host = HOSTS[agent](root)
        self.edits: list[FileEdit] = []
        self.left_alone: dict[str, str] = {}  # what is wrong with each file
        self.shared: list[str] = []  # files whose part another setup still needs
        self.no_way = ""  # why the functions cannot be loaded
        self.has_functions = False
        self.changes_trust = False
        self._journal = Journal.load()
        self._user = [root, agent]  # as the journal names this setup
        self._planned: set[str] = set()  # real paths, since a link must not make two files of one
        self._undone: list[str] = []  # those that leave the journal
        self._had_old_hook = any(map(self._calls_old_hook, _OLD_HOOK_FILES))

    def add(self, with_functions: bool) -> None:
        parts: dict[Path, FilePart] = {}
        try:
            if with_functions and IS_WINDOWS:
                raise NoWay("they do not work on Windows.")
            parts = self.host.loading_parts() if with_functions else {}
        except NoWay as reason:
            self.no_way = str(reason)
        for path, part in parts.items():
            self._add_to(str(path), part)
        self.has_functions = bool(parts) and not self.left_alone
        path = self.host.instructions_file()
        pointer = [] if users_text(path) else self.host.pointer()
        lines = section_lines(self.project, self.has_functions)
        self._add_to(str(path), MarkedLines([*pointer, *lines]))
        self._ignore_in_git(parts)
        self._take_out_the_rest()
        if self.project.root and not is_granted(self.root):
            self.changes_trust = True
            self._journal.trusted = sorted({*self._journal.trusted, self.root})
            self._journal.note_folders_for(grant_file(self.root))

    def remove(self) -> None:
        self._take_from(str(self.host.instructions_file()))
        self._take_from(os.path.join(self.root, ".gitignore"))
        self._take_out_the_rest()
        self.changes_trust = self.root in set(self._journal.trusted) - self._roots_set_up()

    def carry_out(self) -> OSError | None:
        """Raises OSError if the files cannot be written. Returns one if the state cannot."""
        before, failure = Journal.load(), None
        try:
            self._journal.save()
        except OSError as error:
            failure = error
        try:
            write_all({edit.path: edit.new for edit in self.edits})
        except OSError:
            with suppress(OSError):
                before.save()
                self._journal.remove_empty_folders()
            raise
        try:
            self._write_state()
        except OSError as error:
            failure = error
        return failure

    def _write_state(self) -> None:
        journal, roots = self._journal, self._roots_set_up()
        for path in self._planned:
            discard_unfinished(path)
        if self.changes_trust and self.root in roots:
            grant(self.root)
        elif self.changes_trust:
            withdraw(self.root)
            journal.trusted.remove(self.root)
        for path in self._undone:
            journal.files.pop(path, None)
        # load.sh names these files too.
        folder = os.path.join(state_folder(), "shell")
        copy = os.path.join(folder, f"functions{self.root.replace('/', '%')}")
        if not roots:
            shutil.rmtree(folder, ignore_errors=True)
        elif self.root not in roots:
            with suppress(OSError):
                os.remove(copy)
        elif self.has_functions and self.host.uses_loader:
            write_all({os.path.join(folder, "load.sh"): LOADER.read_text()})
            with suppress(OSError):  # the name may be too long, and then each command pays more
                write_all({copy: functions_for(self.project)})
        journal.remove_empty_folders()
        journal.save()
        journal.remove_empty_folders()  # those that held the journal

    def _ignore_in_git(self, parts: dict[Path, FilePart]) -> None:
        """Runs that are kept in a sandbox; and a .gemini/.env of ours, which hides a teammate's."""
        path, variables = Path(self.root, ".gitignore"), Path(self.root, ".gemini/.env")
        is_ignored = re.search(r"(?m)^/?\.workbench/?\s*$", users_text(path))
        is_ours = is_only_ours(variables) or (variables in parts and not variables.exists())
        lines = [*[".workbench/"] * (not is_ignored), *[".gemini/.env"] * is_ours]
        if lines and self.project.root:
            self._add_to(str(path), MarkedLines(lines, "# {}"))

    def _take_out_the_rest(self) -> None:
        recorded = [path for path, each in self._journal.files.items() if self._user in each.users]
        for path in (self.host.root / self.host.instructions, *self.host.other_files(), *recorded):
            self._take_from(str(path))

    def _add_to(self, path: str, part: FilePart) -> None:
        self._planned.add(real := os.path.realpath(path))
        history = self._journal.files.get(real)
        if isinstance(part, Settings):
            part = replace(self._settings(path, history), entries=part.entries)
        try:
            old = read(path)
            original = _without_our_part(part, old, history)
            new = part.added_to(original if isinstance(part, Settings) and part.has_twins else old)
            self._edit(path, part, old, new)
        except UNUSABLE as error:
            self.left_alone[path] = str(getattr(error, "strerror", error))
            return
        users = [*self._other_users(history), self._user]
        if isinstance(part, MarkedLines):  # it needs no more, and the file may hold secrets
            self._journal.files[real] = FileHistory(original and original[-1], "", users, False)
        else:
            self._journal.files[real] = FileHistory(original, _digest(new), users, False)
        self._journal.note_folders_for(path)

    def _take_from(self, path: str) -> None:
        if (real := os.path.realpath(path)) in self._planned:
            return
        self._planned.add(real)
        history = self._journal.files.get(real)
        if history and (others := self._other_users(history)):
            self.shared += [path] * (others != history.users)
            history.users = others
            return
        old = None
        try:
            old = read(path)
            if old and "workbench" in old:
                part = self._part_in(path, history)
                new = _without_our_part(part, old, history)
                self._edit(path, part, old, new)
                if new is None and not history:
                    inside = (p for p in Path(path).parents if Path(self.root) in p.parents)
                    self._journal.folders += map(str, inside)
            self._undone.append(real)
        except UNUSABLE as error:
            if history or old:
                self.left_alone[path] = str(getattr(error, "strerror", error))

    def _part_in(self, path: str, history: FileHistory | None) -> Removable:
        name = os.path.basename(path)
        if name.endswith(".json"):
            return self._settings(path, history)
        if name.startswith("workbench-twins."):
            return TwinFile()
        return CodexVariables() if name == "config.toml" else MarkedLines()

    def _settings(self, path: str, history: FileHistory | None) -> Settings:
        has_twins = history.has_twins if history else self._had_old_hook
        routed = [words[0] for words in self.project.routes]
        return Settings((), has_twins or self._calls_old_hook(path), routed)

    def _calls_old_hook(self, path: str) -> bool:
        with suppress(*UNUSABLE):
            return f"workbench hook {self.agent}" in (read(os.path.join(self.root, path)) or "")
        return False

    def _edit(self, path: str, part: Removable, old: str | None, new: str | None) -> None:
        if new != old:
            if not can_write(path):
                raise ValueError("it cannot be written")
            self.edits.append(FileEdit(path, part, old, new))

    def _other_users(self, history: FileHistory | None) -> list[list[str]]:
        users = history.users if history else []
        return [user for user in users if user != self._user and os.path.isdir(user[0])]

    def _roots_set_up(self) -> set[str]:
        """Once this plan is carried out."""
        kept = (each for path, each in self._journal.files.items() if path not in self._undone)
        return {root for each in kept for root, _ in each.users}


def _without_our_part(part: Removable, text: str | None, history: FileHistory | None) -> str | None:
    if history and history.digest == _digest(text):
        return history.original
    return None if text is None else part.taken_from(text, history.original if history else None)


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()
