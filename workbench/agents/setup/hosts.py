"""What each coding agent needs: where it reads instructions, and how its shell loads the functions.

No value that is written into a project names a path of this machine, or fails without workbench.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.agents.setup.files import UNUSABLE, read
from workbench.agents.setup.json_edits import list_at, settings_in, value_at
from workbench.agents.setup.parts import CodexVariables, FilePart, MarkedLines, Settings

# Claude Code puts that file's text into each shell's command line. With the functions themselves
# there, `pkill -f jest` would match every such shell.
CLAUDE_HOOK = (
    '[ -z "$CLAUDE_ENV_FILE" ] || workbench shell --save "$CLAUDE_ENV_FILE.functions" '
    '2>/dev/null >> "$CLAUDE_ENV_FILE" || true'
)
_LOADER = "${XDG_STATE_HOME:-$HOME/.local/state}/workbench/shell/load.sh"
# Bash expands this. Until a user has run `setup`, the loader is asked for, which is slower.
BASH_ENV = f'$(f={_LOADER}; [ -f "$f" ] && echo "$f" || workbench shell --loader 2>/dev/null)'


class NoWay(Exception):
    """The agent cannot be made to load the functions without harm. The message says why."""


class Host:
    """Any agent that reads AGENTS.md. To add one, subclass this and name it in HOSTS."""

    title = "The agent"
    instructions = "AGENTS.md"
    shells: tuple[str, ...] = ()  # those in which it can load the functions
    uses_loader = False  # whether its shell reads load.sh
    last_step = ""  # what the user must still do

    def __init__(self, root: str) -> None:
        self.root = Path(root)

    def instructions_file(self) -> Path:
        """One that the agent reads now, if there is any: a new file might take its place."""
        return self.root / self.instructions

    def pointer(self) -> list[str]:
        """For a file that holds only our section: lines that lead to what it may hide."""
        if users_text(self.root / "CLAUDE.md"):
            return ["This project's instructions are in CLAUDE.md. Read that file first.", ""]
        return []

    def loading_parts(self) -> dict[Path, FilePart]:
        """What has its shell load the functions. Raises NoWay."""
        return {}

    def other_files(self) -> list[Path]:
        """Beside `instructions`, those in which this release or an earlier one may have written."""
        return []

    def warnings(self) -> Iterator[str]:
        yield from ()

    def _first_in_use(self, *names: str) -> Path | None:
        return next(filter(users_text, (self.root / name for name in names)), None)


class ClaudeCode(Host):
    title = "Claude Code"
    instructions = "CLAUDE.md"
    shells = ("bash", "zsh")
    last_step = "Start a new session of Claude Code."

    def instructions_file(self) -> Path:
        shared = self.root / "AGENTS.md"  # which it reads only where there is no CLAUDE.md
        own = self._first_in_use("CLAUDE.md", ".claude/CLAUDE.md")
        return own or (shared if shared.exists() else self.root / "CLAUDE.md")

    def pointer(self) -> list[str]:
        return [] if (self.root / "AGENTS.md").exists() else ["@AGENTS.md", ""]

    def loading_parts(self) -> dict[Path, FilePart]:
        hook = {"hooks": [{"type": "command", "command": CLAUDE_HOOK}]}
        entries = [
            (("hooks", "SessionStart"), hook),
            (("permissions", "allow"), "Bash(workbench show *)"),
        ]
        return {self.root / ".claude/settings.json": Settings(entries)}

    def other_files(self) -> list[Path]:
        own, users = self.root / ".claude", _folder("CLAUDE_CONFIG_DIR", ".claude")
        return [own / "settings.json", own / "settings.local.json", users / "settings.json"]

    def warnings(self) -> Iterator[str]:
        for path in self.other_files():
            if _json(path).get("disableAllHooks") is True:
                yield f"{path} turns hooks off, so the functions will not load."


class Codex(Host):
    title = "Codex"
    shells = ("bash", "zsh")
    uses_loader = True
    last_step = "Start a new session of Codex. It reads .codex/ only in a project that it trusts."

    def instructions_file(self) -> Path:
        keys = ("project_doc_fallback_filenames",)
        names = next(filter(None, (list_at(each, keys) for each in self._configs())), [])
        plain = (name for name in names if isinstance(name, str) and "/" not in name)
        found = self._first_in_use("AGENTS.override.md", "AGENTS.md", *plain)
        return found or super().instructions_file()

    def loading_parts(self) -> dict[Path, FilePart]:
        keys = ("shell_environment_policy", "set", "BASH_ENV")
        _refuse_to_hide(os.environ.get("BASH_ENV"), *(value_at(c, keys) for c in self._configs()))
        parts: dict[Path, FilePart] = {self.root / ".codex/config.toml": CodexVariables(BASH_ENV)}
        if users_shell() == "zsh":
            # ZDOTDIR would have to be a literal path, and would hide the user's own files.
            line = f'[[ ${{BASH_ENV-}} != *workbench* || ! -f {_LOADER} ]] || . "{_LOADER}"'
            parts[_folder("ZDOTDIR", "") / ".zshenv"] = MarkedLines([line], "# {}")
        return parts

    def other_files(self) -> list[Path]:
        own, users = self.root / ".codex", _folder("CODEX_HOME", ".codex")
        twins = "rules/workbench-twins.rules"
        return [own / "config.toml", own / "hooks.json", own / twins, users / twins]

    def warnings(self) -> Iterator[str]:
        for config in self._configs():
            names = list_at(config, ("shell_environment_policy", "include_only"))
            if names and "BASH_ENV" not in names:
                yield "Add BASH_ENV to include_only in config.toml, or no functions will load."

    def _configs(self) -> Iterator[object]:
        for folder in (self.root / ".codex", _folder("CODEX_HOME", ".codex")):
            with suppress(*UNUSABLE):
                yield tomllib.loads((read(str(folder / "config.toml")) or "").lstrip("\ufeff"))


class GeminiCli(Host):
    title = "Gemini CLI"
    instructions = "GEMINI.md"
    shells = ("bash",)
    uses_loader = True
    last_step = "Start a new session of Gemini CLI. It reads .gemini/ only in a trusted folder."

    def instructions_file(self) -> Path:
        given = (value_at(_json(path), ("context", "fileName")) for path in self._settings_files())
        chosen = next(filter(None, given), None)
        names = chosen if isinstance(chosen, list) else [chosen]
        plain = [name for name in names if isinstance(name, str) and name and "/" not in name]
        return self._first_in_use(*plain) or self.root / (*plain, self.instructions)[0]

    def pointer(self) -> list[str]:
        return []

    def loading_parts(self) -> dict[Path, FilePart]:
        own, path = self.root / ".gemini/.env", self._variables_file()
        if path and path.parent.name != ".gemini":
            raise NoWay(
                f"it reads one file of variables, and a new one would hide {path}. Put the "
                "variables that it needs in .gemini/.env, and run this again."
            )
        set_there = re.search(r"(?m)^(?:export +)?BASH_ENV *=.*", users_text(path or own))
        _refuse_to_hide(os.environ.get("BASH_ENV"), set_there and set_there[0])
        # GEMINI_CLI is set for the model's commands, and not for hooks and servers.
        lines = [f"BASH_ENV='${{GEMINI_CLI:+{BASH_ENV}}}'"]
        if path is None:
            lines.insert(0, "# While this file exists, Gemini CLI reads no other .env file.")
        elif path != own:
            lines.append("WORKBENCH_SHELL_ONLY_IF_SET_UP=1")
        rule = 'toolName = "run_shell_command"', 'commandPrefix = "workbench show"'
        policy = MarkedLines(["[[rule]]", *rule, 'decision = "allow"', "priority = 0"], "# {}")
        return {
            path or own: MarkedLines(lines, "# {}"),
            self._home() / "policies/workbench.toml": policy,
        }

    def other_files(self) -> list[Path]:
        policies = (self._home() / f"policies/workbench{end}.toml" for end in ("", "-twins"))
        return [self.root / ".gemini/.env", *self._settings_files(), *policies]

    def _variables_file(self) -> Path | None:
        """The first that it finds, which is the only one that it reads."""
        folders = (self.root, *self.root.parents, self._home().parent)
        paths = (folder / name for folder in folders for name in (".gemini/.env", ".env"))
        return next((each for each in paths if each.is_file() and not is_only_ours(each)), None)

    def _settings_files(self) -> list[Path]:
        return [folder / "settings.json" for folder in (self.root / ".gemini", self._home())]

    @staticmethod
    def _home() -> Path:
        return _folder("GEMINI_CLI_HOME", "") / ".gemini"


HOSTS: dict[str, type[Host]] = {
    "claude": ClaudeCode,
    "codex": Codex,
    "gemini": GeminiCli,
    "agents": Host,
}


def users_shell() -> str:
    return os.path.basename(os.environ.get("SHELL") or "bash")


def users_text(path: Path) -> str:
    """What a file holds besides our section. One that cannot be read is taken to hold something."""
    try:
        return (MarkedLines().taken_from(read(str(path)) or "", None) or "").strip()
    except UNUSABLE:
        return "?"


def is_only_ours(path: Path) -> bool:
    return path.is_file() and not users_text(path) and path.stat().st_size > len("workbench:start")


def _refuse_to_hide(*values: object) -> None:
    """Takes each BASH_ENV that is set, wherever it is."""
    if any(value and "workbench" not in str(value) for value in values):
        raise NoWay(
            "BASH_ENV is in use. To load them from that file, add this line to it: "
            '. "$(workbench shell --loader)"'
        )


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home)


def _json(path: Path) -> dict[str, object]:
    with suppress(*UNUSABLE):
        return settings_in(read(str(path)))
    return {}
