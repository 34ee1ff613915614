"""A command's words and a table of routes give a Route."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from engine.authoring.loading import split_path
from engine.authoring.names import is_installed
from engine.project import HOW_TO_TRUST, Project, Routes, companion_file, is_trusted, warning
from engine.routing.launchers import tool_name, tool_positions
from engine.routing.table import BUILT_IN_ROUTES, FALLBACK, NOISY_COMMANDS
from engine.routing.watching import watch_word


class Route(NamedTuple):
    """`program` and `args` together are always the words that were typed."""

    companion: str  # a name or a path
    program: tuple[str, ...]  # the words that name the tool: `uv run pytest`, `cargo +nightly`
    args: tuple[str, ...]  # all that follows, a subcommand included
    why: str  # a sentence
    routed: bool = False  # whether an agent's hook should send it through `exec`
    is_own: bool = False  # whether workbench.toml chose the companion
    is_build: bool = False  # whether it builds, tests, lints or installs


class _Match(NamedTuple):
    covered: int  # how many of the typed words it accounts for, a launcher's included
    start: int
    end: int
    key: tuple[str, ...]


def route(
    words: Sequence[str], routes: Routes, root: str = os.curdir, folder: str = os.curdir
) -> Route:
    """The longest match wins, and one of `routes` wins a tie with a built-in route.

    False in `routes` also outranks a longer built-in route: `"cargo" = false` means all of cargo.
    A path in `routes` starts at `root`, and one in `words` at `folder`.
    """
    words = tuple(words)
    own, built_in = _longest(words, routes, root, folder), _longest(words, BUILT_IN_ROUTES)
    if own and (not built_in or own.covered >= built_in.covered or routes[own.key] is False):
        match, companion, source = own, routes[own.key], "workbench.toml has a route for `{}`."
    elif built_in:
        match, companion = built_in, BUILT_IN_ROUTES[built_in.key]
        source = "There is a built-in route for `{}`."
    elif noisy := _longest(words, NOISY_COMMANDS):
        match, companion, source = noisy, FALLBACK, "`{}` has no companion of its own."
    else:
        return Route(FALLBACK, words[:1], words[1:], "No route matches this command.")
    program, args, key = words[: match.end], words[match.end :], " ".join(match.key)
    if companion is False:
        return Route(FALLBACK, program, args, f"workbench.toml leaves `{key}` alone.", is_own=True)
    # A word that the project wrote into its route is meant to be routed, whatever it looks like.
    if word := watch_word(tool_name(words[match.start]), words[match.covered :]):
        return Route(FALLBACK, program, args, f"With `{word}` it may not end by itself.")
    return Route(
        companion,
        program,
        args,
        source.format(key),
        True,
        is_own=match is own,
        is_build=bool(built_in or _longest(words, NOISY_COMMANDS)),
    )


def _longest(
    words: tuple[str, ...], routes: Routes, root: str = os.curdir, folder: str = os.curdir
) -> _Match | None:
    matches = []
    for start, end in tool_positions(words):
        word = words[start]
        names = os.path.basename(word), tool_name(word)
        for key in routes:
            if key[0] in names or _is_one_program(key[0], root, word, folder):
                # `cargo +nightly test` matches both "cargo test" and "cargo +nightly test".
                for after in {start + 1, end}:
                    if words[after : after + len(key) - 1] == key[1:]:
                        matches.append(_Match(after + len(key) - 1, start, end, key))
    # Of two that cover the same words, the one that spells more of them out.
    return max(matches, key=lambda match: (match.covered, len(" ".join(match.key))), default=None)


def _is_one_program(written: str, root: str, typed: str, folder: str) -> bool:
    """Whether two paths lead to one file. A bare `make` is looked up on PATH, so it is no path.

    Links are followed only in the folders: a program may act on the name that it is called by.
    """
    if os.sep not in written or os.sep not in typed:
        return False
    one, name = os.path.split(os.path.abspath(os.path.join(root, written)))
    other, other_name = os.path.split(os.path.abspath(os.path.join(folder, typed)))
    with suppress(OSError, ValueError):
        return name == other_name and (one == other or os.path.samefile(one, other))
    return False


def route_in(
    project: Project, words: Sequence[str], folder: str = os.curdir
) -> tuple[Route, list[str]]:
    """The route, with a project's companion as its absolute path, and the lines to tell the user.

    Those are what is wrong in workbench.toml, and why this command's route was not followed.
    """
    usable, mistakes, untrusted = usable_routes(project)
    notices = [*project.warnings, *mistakes]
    root = project.root or os.curdir
    if untrusted and (wanted := route(words, project.routes, root, folder).companion) in untrusted:
        notices.append(f"{wanted} was not used: {HOW_TO_TRUST}")
    return route(words, usable, root, folder), notices


def usable_routes(project: Project) -> tuple[Routes, list[str], set[str]]:
    """The routes to follow, a warning for each that leads nowhere, and what waits for trust."""
    usable: dict[tuple[str, ...], str | Literal[False]] = {}
    mistakes, untrusted = [], set()
    for words, companion in project.routes.items():
        if companion is False:
            usable[words] = False
        elif (target := _target(project, companion)) is None:
            missing = "there is no file" if split_path(companion) else "no companion is named"
            line = project.route_lines[words]
            mistakes.append(warning(line, f"{missing} {companion!r:.80}. See `workbench list`."))
        elif split_path(target) and not is_trusted(str(project.root)):
            untrusted.add(companion)
        else:
            usable[words] = target
    return usable, mistakes, untrusted


def _target(project: Project, companion: str) -> str | None:
    """An installed name as it is, and any other as the absolute path of its file, if it exists."""
    root = str(project.root)
    if located := split_path(companion):
        exists = os.path.isfile(os.path.join(root, located[0]))
        return os.path.normpath(os.path.join(root, companion)) if exists else None
    if companion == FALLBACK or is_installed(companion):
        return companion
    return companion_file(root, companion)
