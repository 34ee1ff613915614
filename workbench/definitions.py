"""Says which companions, tasks and transforms a file defines, from its source alone.

Invariant: files are read, never imported, so this is safe in any folder and any process. A class
counts only if its parents can be followed, through their own sources, to one of the engine's.
"""

import ast
import sys
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_KINDS = {
    **dict.fromkeys(("Companion", "Diagnostics", "TestReport"), "companion"),
    "Task": "task",
    "Transform": "transform",
}
_UNREADABLE = (SyntaxError, OSError, ValueError, RecursionError)


class Definition(NamedTuple):
    """What the source alone says of one class."""

    kind: str  # "companion", "task" or "transform"
    summary: str
    lineage: tuple[ast.ClassDef, ...] = ()  # the class, then its parents


def offered_in(path: Path) -> dict[str, Definition]:
    """The classes that loading chooses from. If it is unreadable, one with no name says why."""
    try:
        source = _SourceFile(path, {})
    except SyntaxError as error:
        line = f" on line {error.lineno}" if error.lineno else ""
        return {"": Definition("companion", f"Has a syntax error{line}: {error.msg}.")}
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", error)
        return {"": Definition("companion", f"Cannot be read: {cause}.")}
    found = {name: each for name in source.classes if (each := source.definition(name))}
    extended = {node for each in found.values() for node in each.lineage[1:]}
    return {name: each for name, each in found.items() if each.lineage[0] not in extended}


def installed_definition(module: str, class_name: str) -> Definition | None:
    """That of an entry point. Without a class's name, the module's only one."""
    for path in _files_of(module, None):
        found = _in_file(path, class_name, {}) if class_name else None
        offered = offered_in(path)
        return found or (offered.get("") if class_name else next(iter(offered.values()), None))
    return None


class _SourceFile:
    def __init__(self, path: Path, others: dict[Path, "_SourceFile"]) -> None:
        with warnings.catch_warnings(action="ignore"):  # they would be printed over the app
            module = ast.parse(path.read_bytes())
        self.classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
        self._path, self._others = path, others
        self._known: dict[str, Definition | None] = {}
        self._imported: dict[str, str] = {}  # each name's dotted origin, with any leading dots
        self._starred: list[str] = []
        for node in _statements(module):
            if isinstance(node, ast.Import):
                self._imported |= {alias.asname or alias.name: alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (f"{node.module}." if node.module else "")
                self._starred += [origin for alias in node.names if alias.name == "*"]
                self._imported |= {a.asname or a.name: origin + a.name for a in node.names}

    def definition(self, name: str) -> Definition | None:
        if name not in self._known:
            self._known[name] = None  # while it is followed, since files may import each other
            node = self.classes.get(name)
            self._known[name] = self._defined(node) if node else self._from_elsewhere(name)
        return self._known[name]

    def _defined(self, node: ast.ClassDef) -> Definition | None:
        for base in node.bases:
            name = ast.unparse(base).partition("[")[0]
            if parent := self._from_elsewhere(name) if name == node.name else self.definition(name):
                summary = (ast.get_docstring(node) or parent.summary).partition("\n")[0]
                return Definition(parent.kind, summary, (node, *parent.lineage))
        return None

    def _from_elsewhere(self, name: str) -> Definition | None:
        first, dot, rest = name.partition(".")
        if first in self._imported:
            origins = [self._imported[first] + dot + rest]
        else:
            origins = [name] if dot else [origin + name for origin in self._starred]
        return next(filter(None, map(self._at, origins)), None)

    def _at(self, dotted: str) -> Definition | None:
        module, dot, name = dotted.rpartition(".")
        if module.partition(".")[0] == "engine" and name in _KINDS:
            return Definition(_KINDS[name], "")
        files = _files_of(module if module.strip(".") else module + dot, self._path.parent)
        return next((_in_file(path, name, self._others) for path in files), None)


def _statements(module: ast.Module) -> list[ast.AST]:
    """At any depth. `ast.walk` visits every expression too, which takes three times the parse."""
    found: list[ast.AST] = [module]
    for node in found:
        for field in ("body", "handlers", "orelse", "finalbody", "cases"):
            found += getattr(node, field, ())
    return found


def _in_file(path: Path, name: str, others: dict[Path, _SourceFile]) -> Definition | None:
    try:
        if path not in others:
            others[path] = _SourceFile(path, others)
        return others[path].definition(name)
    except _UNREADABLE:
        return None


def _files_of(module: str, beside: Path | None) -> Iterator[Path]:
    """Where a module is. Asking `find_spec` for a dotted name would import its package."""
    parts = module.lstrip(".").split(".")
    level = len(module) - len(module.lstrip("."))
    places: list[Path] = []
    if not level and parts[0].isidentifier() and parts[0] not in sys.stdlib_module_names:
        spec = find_spec(parts[0]) if parts[0] != "__main__" else None
        if spec and spec.submodule_search_locations:
            places += [Path(folder, *parts[1:]) for folder in spec.submodule_search_locations]
        elif spec and spec.origin and not parts[1:]:
            places.append(Path(spec.origin).with_suffix(""))
    if beside:
        places.append(beside.joinpath(*[".."] * (level - 1), *parts).resolve())
    for place in places:
        yield from filter(Path.is_file, (place / "__init__.py", Path(f"{place}.py")))
