"""Writes the files that a new companion starts from. It imports none of them.

Invariant: nothing is overwritten, and a failure leaves nothing behind.
"""

import errno
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from pathlib import Path

import engine
from engine.authoring.names import built_in_names
from engine.result.errors import InvalidRequest

SHAPES = ("diagnostics", "tests")

_TEMPLATES = Path(__file__).with_name("templates")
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


def scaffold(name: str, source: str | None = None, folder: Path = Path("companions")) -> Path:
    """Write `folder`/`name`.py: a small working companion, or a copy of the built-in `source`."""
    return _write(name, _TEMPLATES / "plain.py" if source is None else _built_in(source), folder)


def scaffold_shape(name: str, shape: str, folder: Path = Path("companions")) -> Path:
    """The same, starting from one of SHAPES."""
    return _write(name, _TEMPLATES / f"{shape}.py", folder)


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


def _write(name: str, original: Path, folder: Path) -> Path:
    stem = name.strip().removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", stem):
        raise InvalidRequest(
            f"{name!r} cannot name a companion. Use up to 64 letters, digits, - and _, starting "
            "with a letter or a digit, as in make-warnings."
        )
    path = folder / f"{stem}.py"
    with ExitStack() as undo:
        for source, target in _copies(original, path):
            try:
                _create(target, source.read_bytes(), undo)
            except OSError as error:
                raise _refusal(error, target, folder) from None
        undo.pop_all()
    return path


def _copies(original: Path, path: Path) -> Iterator[tuple[Path, Path]]:
    """A built-in NAME.py finds its launcher and plug-in in the folder NAME_files beside it."""
    yield original, path
    theirs, ours = (each.with_name(f"{each.stem}_files") for each in (original, path))
    for file in sorted(theirs.rglob("*")):
        if file.is_file() and file.parent.name != "__pycache__":
            yield file, ours / file.relative_to(theirs)


def _create(path: Path, content: bytes, undo: ExitStack) -> None:
    for parent in reversed(path.parents):
        if not parent.exists():
            parent.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, parent)
    with path.open("xb") as file:
        undo.callback(path.unlink)
        file.write(content)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _refusal(error: OSError, path: Path, folder: Path) -> InvalidRequest:
    if isinstance(error, FileExistsError):
        return InvalidRequest(f"{path} already exists. Choose another name.")
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    advice = "Free some space." if is_full else f"Make {folder} a folder that you can write to."
    return InvalidRequest(f"Cannot write {path}: {error.strerror}. {advice}")
