"""A command's words and a table of routes give a Route."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from engine.project.settings import Routes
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
        return Route(FALLBACK, program, args, f"workbench.toml leaves `{key}` alone.")
    # A word that the project wrote into its route is meant to be routed, whatever it looks like.
    if word := watch_word(tool_name(words[match.start]), words[match.covered :]):
        return Route(FALLBACK, program, args, f"With `{word}` it may not end by itself.")
    return Route(companion, program, args, source.format(key), routed=True)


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
