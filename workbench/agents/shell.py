"""Writes the shell functions of `workbench shell`: functions.sh, with the routing table filled in.

A repository may be anyone's, and this text is given to `eval`. So each word that comes from a
project is quoted, and a function is named only with characters that mean nothing to a shell.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from shlex import quote
from string import ascii_lowercase

from engine.project import SETTINGS_FILE, Project
from engine.routing import is_script, table, tool_name

LOADER = Path(__file__).with_name("load.sh")

_TEMPLATE = Path(__file__).with_name("functions.sh")
# What a shell or our functions call is left out. So are its built-ins, when the functions load.
_FUNCTION_NAME = re.compile(
    r"(?!TRAP|zsh|command_not_found|(?:workbench|chpwd|precmd|preexec|periodic|/bin/sh)$)"
    r"[A-Za-z0-9./][\w./+@-]{0,200}",
    re.ASCII,
)
_MOST_FOUND = 200  # functions for the files that are found, so that loading stays quick
_MOST_FOLDERS = 200
_ENVIRONMENTS = (".venv/bin", "venv/bin", "node_modules/.bin", "vendor/bin")
# These get a function even if they are not there yet, or are in a folder further down.
_USUAL_PATHS = (
    *("./gradlew", "./mvnw", "./configure", "./build.sh", "./test.sh", "./manage.py"),
    *("./runtests.py", "./run_tests.sh", "/usr/bin/python3", "/usr/bin/make", "/usr/bin/env"),
    *(f".venv/bin/{name}" for name in ("python", "pip", "pytest", "ruff", "mypy")),
    *(f"./node_modules/.bin/{name}" for name in ("tsc", "eslint", "jest", "vitest")),
)
_ROLES = {
    "starter": table.RUNNERS | table.LAUNCHERS,
    "runner": table.RUNNERS,
    "packages": table.PACKAGE_LAUNCHERS,
    "targets": table.TAKE_TARGETS,
}
_INTERPRETERS = (("python", ".py"), ("python3", ".py"), ("node", ".js"), ("node", ".mjs"))
# One of those with a file is caught only if the line holds one of these, or a route's program.
_SIGNS_OF_WORK = (
    "test",  # as in `runtests.py` and `node --test`
    *(f"{folder}/" for folder in table.SCRIPT_FOLDERS),
    *(name for name in table.PROGRAMS if name.endswith(table.SCRIPT_ENDINGS)),
)


def functions_for(project: Project) -> str:
    """The text for bash or zsh to evaluate. It names paths of this machine."""
    root = project.root or os.curdir
    settings = os.path.join(root, SETTINGS_FILE)
    routed = {os.path.basename(os.path.normpath(words[0])) for words in project.routes}
    values = _rules() | {
        "MAY_BE_WORK": _any("*{}*", {*_SIGNS_OF_WORK, *routed}),
        "ROUTED_PROGRAMS": _any("{0}/*|*/{0}", routed) or "''",
        "OWN_ROUTES": "".join(f"{line} ||\n" for line in _own_routes(project)),
        "FUNCTIONS": "\n".join(_definitions(project)),
        "TABLE_FILE": quote(str(table.__file__)),
        "SETTINGS_FILE": quote(settings if os.path.exists(settings) else ""),
    }
    code = re.sub(r"(?m)^ *(?:#.*\n|\n)*+ *|  # .*", "", _TEMPLATE.read_text())
    return re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], code)


def _rules() -> dict[str, str]:
    """The table, as patterns for `case` and as strings to search."""
    return {
        "SPELLINGS": "\n".join(
            f"{'|'.join(patterns)}) name={name} ;;" for name, patterns in table.SPELLINGS.items()
        ),
        "FACTS": " ".join(map(_facts_of, sorted(table.PROGRAMS))),
        "LONGEST_NAME": str(table.LONGEST_NAME),
        "LETTERS": ascii_lowercase,  # in some locales, `a-z` takes in more
        "LEFT_ALONE_WITH": _any("{}", _listed_for("*", table.LEFT_ALONE_WITH)),
        "TAKE_A_VALUE": quote("|".join(["", *_listed_for("*", table.TAKE_A_VALUE, "value "), ""])),
        "WORDS_WITH_A_VALUE": _any("/{}", {w for _, w in table.TAKE_A_VALUE if w[0] != "-"}),
        "LAUNCHING_WORDS": _any("{}", table.LAUNCHING_WORDS),
        "BEFORE_SUBCOMMAND": _any("{}*", table.BEFORE_SUBCOMMAND),
        "NAME_SEPARATORS": table.NAME_SEPARATORS,
        "ENDLESS": _any("{}*", (f" {' '.join(start)} " for start in table.ENDLESS_STARTS))
        + f"|{_with_part(table.ENDLESS_PARTS)}",
        "TASK_PARTS": _with_part(table.TASK_PARTS),
        "NO_BUILD_PARTS": _with_part(table.NO_BUILD_PARTS),
        "SCRIPT_PARTS": _with_part(table.SCRIPT_PARTS),
        "SCRIPT_STEMS": _any("{}", table.SCRIPT_PARTS),
        "SCRIPT_NAMES": "|".join(table.SCRIPT_NAMES),
        "SCRIPT_FILES": "|".join(f"file/{name}" for name in table.SCRIPT_NAMES),
        "SCRIPT_ENDINGS": _any("*{}", table.SCRIPT_ENDINGS),
        "SCRIPT_FOLDERS": _any("*/{}/", table.SCRIPT_FOLDERS),
        "RUNS_A_FILE": "|".join(f"'{name} '*{ending}" for name, ending in _INTERPRETERS),
        "SYSTEM_FOLDERS": _any("{}*", table.SYSTEM_FOLDERS),
    }


def _facts_of(name: str) -> str:
    """Assigns all that the table says of a program to a variable, which a shell finds at once.

    Each fact ends with `|`. After the name come its roles, what follows it in a known command
    (nothing, or a space and operands), and its words, each after `catch`, `leave` or `value`.
    """
    facts = [name, *(role for role, names in _ROLES.items() if name in names)]
    for program, *words in table.COMMANDS:
        if program == name:
            rest = "".join(f" {word}" for word in words)
            facts.append(f"catch{rest}" if rest.startswith(" -") else rest)
    facts += _listed_for(name, table.LEFT_ALONE_WITH, "leave ")
    facts += _listed_for(name, table.TAKE_A_VALUE, "value ")
    return f"_workbench_of_{re.sub('[^a-z]', '_', name)}={quote('|'.join(facts) + '|')}"


def _listed_for(name: str, pairs: Iterable[tuple[str, ...]], start: str = "") -> list[str]:
    return sorted(start + word for program, word in pairs if program == name)


def _any(pattern: str, texts: Iterable[str]) -> str:
    return "|".join(pattern.format(quote(text)) for text in sorted(texts))


def _with_part(parts: Iterable[str]) -> str:
    return _any("*{}*", (f" {part} " for part in parts))


def _own_routes(project: Project) -> Iterator[str]:
    """The longest comes first, since the first that matches decides."""
    for first, *rest in sorted(project.routes, key=lambda key: (len(key), len(key[0])))[::-1]:
        is_caught = project.routes[first, *rest] is not False
        program = os.path.abspath(os.path.join(str(project.root), first)) if "/" in first else first
        others = "".join(f"{word} " for word in rest)
        yield f"_workbench_try_route {str(is_caught).lower()} {quote(program)} {quote(others)}"


def _definitions(project: Project) -> Iterator[str]:
    own = {words[0] for words, companion in project.routes.items() if companion is not False}
    known = {*table.PROGRAMS, "python3", "pip3", *_USUAL_PATHS, *_spelled_otherwise_on_path()}
    root = project.root or os.curdir
    routed = (way for name in own if "/" in name for way in _ways_to_type(name, root))
    found = (way for path in _found_in(root, own) for way in _ways_to_type(path, root))
    typed = {*routed, *islice(found, _MOST_FOUND)}
    names = " ".join(filter(_FUNCTION_NAME.fullmatch, sorted(known | typed)))
    yield f"_workbench_define {quote(names)}"
    for name in filter(_FUNCTION_NAME.fullmatch, sorted(own - known - typed)):
        yield f"builtin enable {name} || _workbench_define {name}"


def _spelled_otherwise_on_path() -> Iterator[str]:
    """As python3.12 and arm-none-eabi-gcc are."""
    for folder in dict.fromkeys(map(os.path.realpath, os.get_exec_path())):
        for name in _listing(folder):
            has_suffix = name[-1].isdigit() or name.endswith(("cc", "++", "clang"))
            if has_suffix and tool_name(name) in table.SPELLINGS:
                yield name


def _found_in(root: str, own: set[str]) -> Iterator[str]:
    """The project's scripts and installed tools, by their paths from its root, likeliest first."""
    for folder in islice(dict.fromkeys(_folders_to_search(root)), _MOST_FOLDERS):
        for name in _listing(os.path.join(root, folder)):
            path = os.path.join(folder, name)
            if name in own or tool_name(name) in table.PROGRAMS or is_script(path):
                file = os.path.join(root, path)
                if os.path.isfile(file) and os.access(file, os.X_OK):
                    yield path


def _folders_to_search(root: str) -> Iterator[str]:
    usual = (*table.SCRIPT_FOLDERS, "test", "tests", *_ENVIRONMENTS)
    others = [name for name in _listing(root) if name[0] != "." and name != "node_modules"]
    inner = (f"{top}/{name}" for top in table.SCRIPT_FOLDERS for name in _listing(f"{root}/{top}"))
    usual_in_others = (f"{top}/{name}" for top in others for name in usual)
    folders = chain(["", *usual], others, inner, usual_in_others)
    return (folder for folder in folders if os.path.isdir(os.path.join(root, folder)))


def _ways_to_type(path: str, root: str) -> list[str]:
    """From the root, from a folder in it, from the file's own folder, and from anywhere."""
    path = os.path.normpath(path)
    if os.path.isabs(path):
        return [path]
    ways = [f"./{path}", f"../{path}", *[os.path.join(root, path)] * os.path.isabs(root)]
    if "/" in path:
        ways += [path] if path.startswith(_ENVIRONMENTS) else [path, f"./{os.path.basename(path)}"]
    return ways


def _listing(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []
