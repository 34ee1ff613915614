"""Finds the tool in a command that starts it through something else, as `uv run pytest` does.

Invariant: a launcher is seen through only if each of its words is known. An option that is not
listed here might take a value, and that value would be mistaken for the tool.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Launcher(NamedTuple):
    flags: str = ""  # its options without a value, parted by spaces
    valued: str = ""  # its options with a value
    needs: str = ""  # the option that must come just before the tool


_UV = Launcher(
    "-q --quiet --frozen --locked --offline --no-sync --no-project --no-dev --dev --active "
    "--isolated --all-extras --all-groups --all-packages --no-cache -m --module --",
    "-p --python --with --with-editable --with-requirements --extra --group --only-group "
    "--no-group --package --project --env-file --from",
)
_NPX = Launcher("-y --yes --no --no-install -q --quiet --offline --", "-p --package")
_PLAIN = Launcher("--")
LAUNCHERS = {
    # -E and -I are absent: they make Python ignore variables that a companion may need.
    "python": Launcher("-u -B -O -OO -b -bb -s -P -q", "-W -X", needs="-m"),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "pipx run", "hatch run"), _PLAIN),
    "npx": _NPX,
    "bunx": _NPX,
    # Without --, npm keeps the tool's options for itself.
    "npm exec": Launcher("-y --yes --no", "-p --package", needs="--"),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn run"), _PLAIN),
    "pnpm": Launcher(),
    "yarn": Launcher("-s --silent"),
    "env": Launcher(),
}

# A target such as x86_64-linux-gnu-, and a version such as -14 or -14.2.
_COMPILER = r"(?:[\w.]+-)*?(gcc|g\+\+|clang\+\+|clang)(?:-[\d.]+)?(?:-posix|-win32)?"
_CROSS_CC = r"(?:[\w.]+-){2,}(cc|c\+\+)"
_PYTHON_TOOL = r"(python|pip|pytest)-?[\d.]*t?"
_ALIASES = {"py.test": "pytest", "pypy3": "python", "pypy": "python"}
_CARGO_OPTIONS = ("--offline", "--locked", "--frozen")


def tool_name(word: str) -> str:
    """The plain name of a program, less its folder, version and target."""
    name = word.rpartition("/")[2].partition("@")[0]
    if any(map(name.__contains__, ("cc", "++", "clang"))):
        found = re.fullmatch(_COMPILER, name) or re.fullmatch(_CROSS_CC, name)
    else:
        found = re.fullmatch(_PYTHON_TOOL, name) if name.startswith("p") else None
    return found[1] if found else _ALIASES.get(name, name)


def tool_positions(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where the words that name each program start and end, from the outermost launcher inwards."""
    start: int | None = 0
    while start is not None and start < len(words):
        end = start + 1
        if tool_name(words[start]) == "cargo":
            while end < len(words) and (words[end][:1] == "+" or words[end] in _CARGO_OPTIONS):
                end += 1
        yield start, end
        start = _launched(words, start)


def _launched(words: Sequence[str], start: int) -> int | None:
    """The position of the program that the launcher at `start` runs. None if it is no launcher."""
    name = tool_name(words[start])
    for length in (3, 2, 1):
        if launcher := LAUNCHERS.get(" ".join((name, *words[start + 1 : start + length]))):
            break
    else:
        return None
    position = start + length
    while position < len(words):
        word = words[position]
        option, equals, _ = word.partition("=")
        if word == launcher.needs != "":
            return position + 1
        if name == "env" and equals and option.isidentifier():
            if option.startswith(("PYTHON", "PYTEST_PLUGINS")):
                return None  # it would overwrite what the pytest companion sets
            position += 1
        elif word in launcher.flags.split():
            position += 1
        elif option in launcher.valued.split():
            position += 1 if equals else 2
        else:
            return None if launcher.needs or word.startswith("-") else position
    return None
