"""Judges a command by its words: its companion, and whether an agent's shell catches it.

A command is a chain of programs, each started by the one before: `timeout 60 uv run pytest` has
three. It is caught if one of them is a known command, a task or a script that builds, tests, lints
or installs, and none may run for ever. workbench/agents/functions.sh takes the same steps.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from engine.authoring.loading import split_path
from engine.authoring.names import is_installed
from engine.project import HOW_TO_TRUST, Project, Routes, companion_file, is_trusted, warning
from engine.routing import table
from engine.routing.table import FALLBACK

_AS_SPACES = str.maketrans(dict.fromkeys(table.NAME_SEPARATORS, " "))


class Route(NamedTuple):
    """`program` and `args` together are always the words that were typed."""

    companion: str  # a name or a path
    program: tuple[str, ...]  # the words that name the tool: `uv run pytest`, `cargo +nightly`
    args: tuple[str, ...]  # all that follows, a subcommand included
    why: str  # for the user: how the companion was chosen, and whether the shell catches it
    is_caught: bool = False  # whether the functions of `workbench shell` send it through `exec`
    is_own: bool = False  # whether workbench.toml chose the companion
    is_build: bool = False  # whether it builds, tests, lints or installs, and shows nothing else


class _Program(NamedTuple):
    """One link of the chain."""

    word: str  # as it was typed
    name: str
    args: tuple[str, ...]  # all later words, those of the programs that it starts included
    starter: str  # the name of the program before it, if any

    def operands(self) -> Iterator[int]:
        """The places in `args` of all but options, their values, assignments and numbers."""
        places = iter(range(len(self.args)))
        for place in places:
            word = self.args[place]
            if self.is_listed(word, table.TAKE_A_VALUE):
                next(places, None)
            elif word[:1] not in "-+0123456789" and "=" not in word:
                yield place

    def targets(self) -> list[str]:
        """The operands that may name a task. What follows `--` is for the task itself."""
        end = self.args.index("--") if "--" in self.args else len(self.args)
        words = [self.args[place] for place in self.operands() if place < end]
        if self.name in table.RUNNERS:
            return [word for word in words if word not in table.LAUNCHING_WORDS]
        return words if self.name in table.TAKE_TARGETS else []

    def is_listed(self, word: str, pairs: frozenset[tuple[str, ...]]) -> bool:
        return (self.name, word) in pairs or ("*", word) in pairs

    def args_from_subcommand(self) -> tuple[str, ...]:
        args = self.args
        while self.name == "cargo" and args and args[0].startswith(table.BEFORE_SUBCOMMAND):
            args = args[1:]
        return args


class _Match(NamedTuple):
    program: _Program
    key: tuple[str, ...]
    left: int  # how many of the typed words come after those that it accounts for


def route_in(
    project: Project, words: Sequence[str], folder: str = os.curdir
) -> tuple[Route, list[str]]:
    """The route, with a project's companion as its absolute path, and the lines to tell the user.

    Those are what is wrong in workbench.toml, and why this command's route was not followed.
    No route that comes out of here loads a file unless the project is trusted.
    """
    usable, mistakes, untrusted = usable_routes(project)
    notices = [*project.warnings, *mistakes]
    root = project.root or os.curdir
    if untrusted and (wanted := route(words, project.routes, root, folder).companion) in untrusted:
        notices.append(f"{wanted} was not used: {HOW_TO_TRUST}")
    # The shell catches a route's command also while its companion cannot be used.
    return route(words, {**dict.fromkeys(project.routes, True), **usable}, root, folder), notices


def route(
    words: Sequence[str], routes: Routes, root: str = os.curdir, folder: str = os.curdir
) -> Route:
    """The longest match wins, and one of `routes` wins a tie with a built-in route.

    False in `routes` also outranks a longer built-in route: `"cargo" = false` means all of cargo.
    A path in `routes` starts at `root`, and one in `words` at `folder`.
    """
    words = tuple(words)
    chain = list(_chain(words))
    own = _longest([m for each in chain for m in _own_matches(each, routes, root, folder)])
    known = _longest([match for each in chain for match in _known_matches(each)])
    companion = table.COMMANDS.get(known.key, FALLBACK) if known else FALLBACK
    chosen = routes[own.key] if own else True
    is_own = isinstance(chosen, str) and bool(
        own and (not known or companion == FALLBACK or own.left <= known.left)
    )
    if not (match := own if is_own or chosen is False else known or own):
        why = "No route matches this command. An agent's shell leaves it alone."
        return Route(FALLBACK, words[:1], words[1:], why)
    args, key = match.program.args_from_subcommand(), " ".join(match.key)
    program = words[: len(words) - len(args)]
    if chosen is False:
        why = f"workbench.toml excludes `{key}`. An agent's shell leaves it alone."
        return Route(FALLBACK, program, args, why, is_own=True)
    if word := _reason_to_leave(chain, own):
        why = f"With `{word}` it is no build, or may not end. An agent's shell leaves it alone."
        if is_own and _kind_of_task(word) == "no build":  # as `make list`, typed with `exec`
            return Route(str(chosen), program, args, why, is_own=True)
        return Route(FALLBACK, program, args, why)
    if match is own:
        companion = str(chosen) if is_own else FALLBACK
        why = f"workbench.toml has a route for `{key}`."
    elif companion == FALLBACK:
        why = f"`{key}` is taken to build, test, lint or install."
    else:
        why = f"There is a built-in route for `{key}`."
    is_build = bool(known) and not any(map(_shows_output, chain))
    why += " An agent's shell catches it."
    return Route(companion, program, args, why, True, is_own, is_build)


def usable_routes(project: Project) -> tuple[Routes, list[str], set[str]]:
    """The routes to follow, a warning for each that leads nowhere, and what waits for trust."""
    usable: dict[tuple[str, ...], str | bool] = {}
    mistakes, untrusted = [], set()
    for words, companion in project.routes.items():
        if isinstance(companion, bool):
            usable[words] = companion
        elif (target := _target(project, companion)) is None:
            missing = "there is no file" if split_path(companion) else "no companion is named"
            line = project.route_lines[words]
            mistakes.append(warning(line, f"{missing} {companion!r:.80}. See `workbench list`."))
        elif split_path(target) and not is_trusted(str(project.root)):
            untrusted.add(companion)
        else:
            usable[words] = target
    return usable, mistakes, untrusted


def tool_name(word: str) -> str:
    """The plain name of a program, less its folder, version and target."""
    name = word.replace("\\", "/").rpartition("/")[2].partition("@")[0]
    if name.lower().endswith((".exe", ".cmd", ".bat")):
        name = name[:-4].lower()
    if name in table.PROGRAMS:
        return name
    return next((plain for plain, each in table.SPELLINGS.items() if _fits(name, each)), name)


def is_script(path: str) -> bool:
    """Whether, by its name, this is a project's script that builds, tests or lints."""
    folder, _, name = path.rpartition("/")
    if path.startswith(table.SYSTEM_FOLDERS) or _kind_of_task(name) == "endless":
        return False
    if _fits(name, table.SCRIPT_NAMES):
        return True
    if name.endswith(".sh"):
        return not table.SCRIPT_PARTS.isdisjoint(_parts(name))
    is_named = name.partition(".")[0] in table.SCRIPT_PARTS
    return is_named and folder.rpartition("/")[2] in table.SCRIPT_FOLDERS


def _chain(words: tuple[str, ...]) -> Iterator[_Program]:
    starter = ""
    while words and len(words[0]) <= table.LONGEST_NAME:
        yield (program := _Program(words[0], tool_name(words[0]), words[1:], starter))
        starter = program.name
        if starter not in table.RUNNERS and starter not in table.LAUNCHERS:
            return
        places = (p for p in program.operands() if program.args[p] not in table.LAUNCHING_WORDS)
        words = program.args[next(places, len(program.args)) :]


def _known_matches(program: _Program) -> Iterator[_Match]:
    name, args = program.name, program.args
    operands = [args[place] for place in program.operands()]
    keys = [(name, *operands[:count]) for count in range(3)]
    keys += [(name, word) for word in args if word[:1] == "-"]
    for key in keys:
        if key in table.COMMANDS:
            yield _Match(program, key, len(program.args_from_subcommand()) - len(key) + 1)
    if program.starter in table.RUNNERS and not _is_file(program.word):
        is_work = _kind_of_task(program.word) == "work"
    elif program.starter in table.PACKAGE_LAUNCHERS and not _is_file(name):
        is_work = not table.SCRIPT_PARTS.isdisjoint(operands[:1])
    else:
        is_work = is_script(program.word)
    if is_work:
        # It gives way to a known command: `bun test` is no task of bun's.
        yield _Match(program, (program.word,), len(args) + 1)


def _own_matches(program: _Program, routes: Routes, root: str, folder: str) -> Iterator[_Match]:
    names = os.path.basename(program.word), program.name
    for key in routes:
        if key[0] in names or _is_one_program(key[0], root, program.word, folder):
            for args in (program.args, program.args_from_subcommand()):
                if args[: len(key) - 1] == key[1:]:
                    yield _Match(program, key, len(args) - len(key) + 1)
                    break


def _longest(matches: list[_Match]) -> _Match | None:
    """Of two that account for the same words, the one that spells more of them out."""
    return max(matches, key=lambda match: (-match.left, len(" ".join(match.key))), default=None)


def _reason_to_leave(chain: list[_Program], own: _Match | None) -> str | None:
    """The word for which a command is left alone. One that a project's route spells out is none."""
    for program in chain:
        words = [word for word in program.args if program.is_listed(word, table.LEFT_ALONE_WITH)]
        kinds = ("endless",) if program.name in table.RUNNERS else ("endless", "no build")
        words += [w for w in program.targets() if not _is_file(w) and _kind_of_task(w) in kinds]
        for word in words:
            if not (own and word in own.key):
                return word
    return None


def _shows_output(program: _Program) -> bool:
    options = (word.partition("=")[0] for word in program.args)
    if any(program.is_listed(option, table.SHOWS_OUTPUT_WITH) for option in options):
        return True
    tasks = [word for word in program.targets() if not _is_file(word)]
    if any(table.SHOWING_PARTS.intersection(_parts(task)) for task in tasks):
        return True
    # A Makefile's target may be any script, unless it names a file or a kind of work.
    is_any_script = (
        t not in ("all", "clean") and "." not in t and not _kind_of_task(t) for t in tasks
    )
    return program.name in ("make", "gmake") and any(is_any_script)


def _kind_of_task(name: str) -> Literal["endless", "work", "no build"] | None:
    parts = _parts(name)
    starts_endless = any(parts[: len(start)] == start for start in table.ENDLESS_STARTS)
    if starts_endless or table.ENDLESS_PARTS.intersection(parts):
        return "endless"
    if table.TASK_PARTS.intersection(parts):
        return "work"
    return "no build" if table.NO_BUILD_PARTS.intersection(parts) else None


def _parts(name: str) -> tuple[str, ...]:
    return tuple(name.translate(_AS_SPACES).split(" "))


def _is_file(word: str) -> bool:
    return "/" in word or word.endswith(table.SCRIPT_ENDINGS)


def _fits(name: str, patterns: Sequence[str]) -> bool:
    for pattern in patterns:
        # Compiling a pattern takes a while, so its first literal piece is looked for first.
        literal = pattern.strip("*-").partition("*")[0].partition("[")[0]
        if literal in name and fnmatchcase(name, pattern):
            return True
    return False


def _is_one_program(written: str, root: str, typed: str, folder: str) -> bool:
    """Whether two paths lead to one file. A bare `make` is looked up on PATH, so it is no path.

    Links are followed only in the folders: a program may act on the name that it is called by.
    """
    if not (os.path.dirname(written) and os.path.dirname(typed)):
        return False
    one, name = os.path.split(os.path.abspath(os.path.join(root, written)))
    other, other_name = os.path.split(os.path.abspath(os.path.join(folder, typed)))
    with suppress(OSError, ValueError):
        return name == other_name and (one == other or os.path.samefile(one, other))
    return False


def _target(project: Project, companion: str) -> str | None:
    """The absolute path of the project's file, or an installed name as it is. None for neither."""
    root = str(project.root)
    if located := split_path(companion):
        exists = os.path.isfile(os.path.join(root, located[0]))
        return os.path.normpath(os.path.join(root, companion)) if exists else None
    # The project's file comes first, so that no new built-in takes a team's route over.
    return companion_file(root, companion) or (companion if is_installed(companion) else None)
