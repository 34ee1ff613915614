"""What `setup` found before it changed anything, so that `--remove` can put exactly that back.

It is kept in the user's state folder, readable only by the user, and goes when nothing is set up.
Without it, as in a teammate's clone, `--remove` still takes out what it recognises as ours.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from engine.project import state_folder
from workbench.agents.setup.files import missing_folders, read, write_all


@dataclass
class FileHistory:
    original: str | None  # the file without our part; None if there was no file
    digest: str  # of the file as setup left it
    users: list[list[str]]  # the root and the agent of each setup that needs our part


@dataclass
class Journal:
    files: dict[str, FileHistory] = field(default_factory=dict)  # by real path
    folders: list[str] = field(default_factory=list)  # those that setup made
    trusted: list[str] = field(default_factory=list)  # the roots that setup trusted

    @classmethod
    def load(cls) -> "Journal":
        try:
            stored = json.loads(read(_path()) or "{}")
            files = {path: FileHistory(**each) for path, each in stored["files"].items()}
            return cls(files, stored["folders"], stored["trusted"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return cls()

    def note_folders_for(self, path: str) -> None:
        self.folders = sorted({*self.folders, *missing_folders(path)})

    def save(self) -> None:
        """Also removes each folder that setup made and that is now empty. Raises OSError."""
        if not (self.files or self.trusted):
            write_all({_path(): None})
        for folder in sorted(self.folders, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        if self.files or self.trusted:
            self.folders = list(filter(os.path.isdir, self.folders))
            self.note_folders_for(_path())
            write_all({_path(): json.dumps(asdict(self), indent=1)}, new_mode=0o600)


def digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()


def _path() -> str:
    return os.path.join(state_folder(), "setup.json")
