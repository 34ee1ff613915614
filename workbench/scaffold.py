"""Writes the files that a new companion starts from. It imports none of them.

Invariant: nothing is overwritten, and a failure leaves nothing behind.
"""

import errno
import re
import shlex
from contextlib import ExitStack
from difflib import get_close_matches
from pathlib import Path

import engine
from engine.authoring.names import built_in_names
from engine.fixtures.storage import parents_made
from engine.result.errors import InvalidRequest

TEMPLATES = {
    "tests": "For a test runner: counts, and each failure with its cause.",
    "diagnostics": "For a compiler or linter: errors and warnings with their places.",
    "plain": "For anything else: you decide what the data is.",
}
SHAPES = ("diagnostics", "tests")

_NO_PATTERN = re.compile(r"recognized_by = None  #.*")
_MOST_WORDS = 6  # of a line, in its pattern
_TEMPLATE_FOLDER = Path(__file__).with_name("templates")
_BUILT_INS = Path(engine.__file__).with_name("companions")

# What to try first, for the sources that cannot do without arguments.
_FIRST_TRIES = {
    None: "workbench open {} -- ls -l",
    "diagnostics": "workbench open {} -- echo 'main.c:3:9: warning: unused x [-Wunused]'",
    "tests": r"workbench open {} -- printf 'ok 1 - adds\nnot ok 2 - divides\n# math.t:9: got 3\n'",
    "lines": "workbench open {} -- ls -l",
    "log": "workbench open {} -- ls -l",
    "cc": "workbench open {} -- echo 'main.c:3:9: warning: unused x [-Wunused]'",
    "jc": "workbench open {} --param parser=ls -- ls -l",
    "jsonl": "workbench open {} -- echo '[1, 2, 3]'",
    "mypy": "workbench open {} -- .",
    "rg-search": "workbench open {} -- TODO .",
    "sarif": "ruff check --output-format sarif | workbench transform {}",
}


def scaffold(
    name: str,
    source: str | None = None,
    folder: Path = Path("companions"),
    recognized_by: str = "",
) -> Path:
    """Write `folder`/`name`.py, and return its path. Raises InvalidRequest.

    `source` is one of TEMPLATES, plain by default, or a built-in to copy. A template is given the
    pattern `recognized_by`, if there is one.
    """
    stem = name.strip().removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", stem):
        raise InvalidRequest(
            f"{name!r} cannot name a companion. Use up to 64 letters, digits, - and _, starting "
            "with a letter or a digit, as in make-warnings."
        )
    source = source or "plain"
    original = _TEMPLATE_FOLDER / f"{source}.py" if source in TEMPLATES else _built_in(source)
    text = original.read_text(encoding="utf-8")
    if recognized_by:
        declaration = f"recognized_by = {_literal(recognized_by)}"
        text = _NO_PATTERN.sub(lambda _: declaration, text)
    path = folder / f"{stem}.py"
    try:
        with parents_made(path), ExitStack() as undo:
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(text.encode())
            undo.pop_all()
    except FileExistsError:
        raise InvalidRequest(f"{path} already exists. Choose another name.") from None
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "Free some space." if is_full else f"Make {folder} a folder that you can write to."
        raise InvalidRequest(f"Cannot write {path}: {error.strerror}. {advice}") from None
    return path


def pattern_for(line: str) -> str:
    """A pattern for the start of lines like this one, whatever their numbers and paths."""
    pattern, words = "", 0
    for piece in re.findall(r"\s+|\S+", line.rstrip()):
        if piece.isspace():
            pattern += " " if piece == " " else r"\s+"
        elif re.search(r"\w[/\\]\w|\w\.[a-z]{1,4}\b|^['‘`]", piece) or not piece.isprintable():
            pattern += r"\S+"
        else:
            for number, other in re.findall(r"(\d+(?:[.,]\d+)*)|(\D+)", piece):
                escaped = re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", other)
                repeated = re.sub(r"(\\?[^\w\\])\1{3,}", r"\1+", escaped)
                pattern += (r"\d+" if number.isdecimal() else r"[\d.,]+") if number else repeated
        words += not piece.isspace()
        # The words after a first count differ between a run that passes and one that fails.
        if words == _MOST_WORDS or (piece.endswith((",", ":", ";")) and _is_telling(pattern)):
            break
    return pattern


def name_for(command: str) -> str:
    """A name that is no built-in's, after the script or program that a command runs."""
    words = [word.strip("'\"") for word in command.split()]
    scripts = (word for word in words if re.fullmatch(r"[^-].*\.(?:\w{1,2}|[cm]js|bash)", word))
    stem = Path(next(scripts, words[0])).stem if words else ""
    name = "-".join(re.findall(r"[^\W_]+", stem.lower()))[:64]
    return f"my-{name}" if name in built_in_names() else name


def next_command(path: Path, source: str | None) -> str:
    """A line for the shell that shows the new file at work. `source` is a built-in or a shape."""
    return _FIRST_TRIES.get(source, "workbench open {}").format(shlex.quote(str(path)))


def _built_in(name: str) -> Path:
    names = built_in_names()
    if name not in names:
        close = get_close_matches(name.lower(), names, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"They are {', '.join(names)}."
        raise InvalidRequest(f"No built-in is named {name!r}. {advice}")
    return _BUILT_INS / f"{name.replace('-', '_')}.py"


def _is_telling(pattern: str) -> bool:
    return len(re.findall(r"(?<!\\)\b[^\W\d]{3,}", pattern)) >= 2


def _literal(pattern: str) -> str:
    """The pattern as Python source. Raises InvalidRequest."""
    try:
        matches_anything = re.match(pattern, "")
    except re.error as error:
        raise InvalidRequest(f"That is no regular expression: {error}.") from None
    if matches_anything:
        raise InvalidRequest("That pattern matches every line. Give it some of the line's words.")
    is_plain = pattern.isprintable() and '"' not in pattern and not pattern.endswith("\\")
    return f'r"{pattern}"' if is_plain else repr(pattern)
