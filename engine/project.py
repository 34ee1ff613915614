"""The project that a command runs in: its root, its workbench.toml, and whether it is trusted.

Nothing in workbench.toml is fatal. What is wrong is left out and named, with its line.

Nothing inside a project can make it trusted. Each grant is one file in the user's state folder
that holds the project's real path, so two grants at once cannot undo each other.
"""

import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from engine.result.limits import LARGEST_BUDGET, SMALLEST_BUDGET
from engine.system import STATE_HOME

SETTINGS_FILE = "workbench.toml"
COMPANIONS_FOLDER = "companions"

# Leading words → a companion's name or path; True to catch the command, False to leave it alone.
Routes = Mapping[tuple[str, ...], str | bool]

LARGEST_FILE = 1024 * 1024
_BUDGETS = range(SMALLEST_BUDGET, LARGEST_BUDGET + 1)
_KEY = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|[\w. \t-])++"""

TRUST_VARIABLE = "WORKBENCH_TRUST"
HOW_TO_TRUST = "this project is not trusted. Once you have read its code: workbench trust"


def find_root(folder: str = os.curdir) -> str | None:
    """The nearest folder, from this one upwards, that has workbench.toml or .git."""
    try:
        folder = os.path.realpath(folder)
    except OSError:  # the working directory has been deleted
        return None
    while not any(os.path.lexists(os.path.join(folder, mark)) for mark in (SETTINGS_FILE, ".git")):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder


def state_folder() -> str:
    """The user's folder for what belongs to no project. It may not exist yet."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):  # the XDG specification says to ignore a relative path
        base = os.path.expanduser(STATE_HOME)
    return os.path.join(base, "workbench")


def companion_file(root: str, name: str) -> str | None:
    """The file that a bare name stands for: companions/NAME.py, where _ may be written for -."""
    if os.path.dirname(name) or name.startswith((".", "_")):
        return None
    for stem in (name, name.replace("-", "_")):
        if os.path.isfile(path := os.path.join(root, COMPANIONS_FOLDER, f"{stem}.py")):
            return path
    return None


class Project(NamedTuple):
    root: str | None = None  # None outside any project
    budget: int | None = None  # None where the file does not say
    keep: bool | None = None
    routes: Routes = {}
    route_lines: Mapping[tuple[str, ...], int] = {}
    warnings: tuple[str, ...] = ()  # one line each, starting with the file's name
    is_ignored: bool = False  # there is a file, and none of it could be read


def load_project(folder: str = os.curdir) -> Project:
    root = find_root(folder)
    if root is None or not os.path.isfile(path := os.path.join(root, SETTINGS_FILE)):
        return Project(root)
    import tomllib  # slow to import, and most projects have no such file

    try:
        if os.path.getsize(path) > LARGEST_FILE:
            return _ignored(root, f"it is larger than {LARGEST_FILE:,} bytes")
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        return _checked(root, tomllib.loads(text), _key_lines(text))
    except OSError as error:
        return _ignored(root, str(error.strerror))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return _ignored(root, f"line {line} is not UTF-8. Save the file as UTF-8")
    except (ValueError, RecursionError) as error:
        last_line = f"line {len(text.splitlines())}"
        return _ignored(root, str(error).replace("end of document", last_line))


def warning(line: int, problem: str) -> str:
    return f"{SETTINGS_FILE}, line {line}: {problem}"


def _ignored(root: str, cause: str) -> Project:
    return Project(root, warnings=(f"{SETTINGS_FILE} is ignored: {cause}.",), is_ignored=True)


def _checked(root: str, document: dict[str, Any], lines: dict[tuple[str, ...], int]) -> Project:
    warnings, settings, routes, route_lines = [], {}, {}, {}
    for key, value in document.items():
        if problem := _setting_problem(key, value):
            warnings.append(warning(lines.get((key,), 1), problem))
        else:
            settings[key] = value
    for key, value in settings.pop("routes", {}).items():
        # The keys of an inline table share the table's line.
        line = lines.get(("routes", key)) or lines.get(("routes",), 1)
        if problem := _route_problem(key, value):
            warnings.append(warning(line, problem))
        else:
            words = tuple(key.split())
            routes[words], route_lines[words] = value, line
    return Project(
        root, **settings, routes=routes, route_lines=route_lines, warnings=tuple(warnings)
    )


def _setting_problem(key: str, value: object) -> str | None:
    if key == "budget":
        right = type(value) is int and value in _BUDGETS
        expected = f"a whole number from {_BUDGETS[0]:,} to {_BUDGETS[-1]:,}"
    elif key == "keep":
        right, expected = isinstance(value, bool), "true or false"
    elif key == "routes":
        right, expected = isinstance(value, dict), "a table, under the heading [routes]"
    else:
        return f"there is no setting {key!r:.60}. There are budget, keep and [routes]."
    return None if right else f"{key} must be {expected}, not {value!r:.60}."


def _route_problem(key: str, value: object) -> str | None:
    if key in ("budget", "keep") and not isinstance(value, str):
        return f"{key} is read as a route here. Move it above [routes]."
    if not key.split() or not key.replace("\t", " ").isprintable():
        return "a route needs the leading words of a command."
    if isinstance(value, dict):
        return f"put quotes around all the words of the route {key!r:.60}, and name one companion."
    is_name = isinstance(value, str) and value.strip() and value.isprintable()
    if is_name or isinstance(value, bool):
        return None
    return f"the route {key!r:.60} must be a companion's name, true or false, not {value!r:.60}."


def _key_lines(text: str) -> dict[tuple[str, ...], int]:
    """The line on which each key first appears, which tomllib does not tell."""
    lines: dict[tuple[str, ...], int] = {}
    table: tuple[str, ...] = ()
    pattern = re.compile(rf"[ \t]*+(?:\[\[?({_KEY})\]|({_KEY})=)")
    for number, line in enumerate(text.split("\n"), 1):
        if found := pattern.match(line):
            if found[1]:
                key = table = _key_parts(found[1])
            else:
                key = (*table, *_key_parts(found[2]))
            lines.setdefault(key[:1], number)
            lines.setdefault(key[:2], number)
    return lines


def _key_parts(written: str) -> tuple[str, ...]:
    import tomllib

    try:
        nested = tomllib.loads(f"{written} = 0")
    except ValueError:  # a line inside a long string, which only looks like a key
        return ()
    parts = []
    while isinstance(nested, dict):
        [(part, nested)] = nested.items()
        parts.append(part)
    return tuple(parts)


def is_trusted(root: str) -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1" or is_granted(root)


def is_granted(root: str) -> bool:
    try:
        with open(grant_file(root), "rb") as file:
            return file.read() == _real_path(root)
    except OSError:
        return False


def grant(root: str) -> None:
    """Raises OSError if the state folder cannot be written."""
    path = grant_file(root)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path, "wb") as file:
        file.write(_real_path(root))


def withdraw(root: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(grant_file(root))


def _real_path(root: str) -> bytes:
    """With a last newline, so that a file cut short by a crash names no other project."""
    return os.fsencode(os.path.realpath(root)) + b"\n"


def grant_file(root: str) -> str:
    return os.path.join(state_folder(), "trusted", f"{zlib.crc32(_real_path(root)):08x}")
