"""Lists the companions, tasks and transforms that can be run from here.

Invariant: their files are read, never imported, so listing is safe in any folder and any process.
"""

import ast
import sys
import warnings
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from engine import companions
from engine.authoring.names import ENTRY_POINT_GROUP, built_in_names

_KINDS = {"Companion": "companion", "Task": "task", "Transform": "transform"}


class Entry(NamedTuple):
    name: str  # what to pass as COMPANION
    kind: str  # "companion", "task" or "transform"
    summary: str


class Definition(NamedTuple):
    """What the source alone says of one class."""

    kind: str
    summary: str
    lineage: tuple[ast.ClassDef, ...] = ()  # the class, then its parents in the same file


def catalog(folder: Path = Path("companions")) -> list[Entry]:
    """The files in `folder`, then the built-ins, then the entry points."""
    found = {**local_definitions(folder), **installed_definitions()}
    return [Entry(name, each.kind, each.summary) for name, each in found.items()]


def local_definitions(folder: Path = Path("companions")) -> dict[str, Definition]:
    found = {}
    for path in sorted(folder.glob("[!_.]*.py")):
        offered = _offered(_read(path))
        for class_name, definition in offered.items():
            found[f"{path}:{class_name}" if len(offered) > 1 else str(path)] = definition
    return found


def installed_definitions() -> dict[str, Definition]:
    found = {}
    for name in built_in_names():
        path = Path(companions.__file__).with_name(f"{name.replace('-', '_')}.py")
        found[name] = next(iter(_offered(_read(path)).values()), Definition("companion", ""))
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        found.setdefault(point.name, _behind(point))
    return found


def _behind(point: EntryPoint) -> Definition:
    module, _, class_name = (part.strip() for part in point.value.partition("[")[0].partition(":"))
    for path in filter(Path.is_file, _files_of(module)):
        classes = _read(path)
        for name, definition in (classes if class_name else _offered(classes)).items():
            if name == class_name or not name or not class_name:
                return definition
    return Definition("companion", f"Installed as {point.value}.")


def _files_of(module: str) -> Iterator[Path]:
    """Where a module may be. Asking `find_spec` for a dotted name would import its package."""
    package, *inner = module.split(".")
    if not package.isidentifier() or not (spec := find_spec(package)):
        return
    if not inner and spec.origin:
        yield Path(spec.origin)
    for location in spec.submodule_search_locations or []:
        yield Path(f"{Path(location, *inner)}.py")
        yield Path(location, *inner, "__init__.py")


def _read(path: Path) -> dict[str, Definition]:
    """The file's companion classes by name. If it cannot be read, one with no name says why."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be printed over the app
            return _classes(ast.parse(path.read_bytes()))
    except SyntaxError as error:
        line = f" on line {error.lineno}" if error.lineno else ""
        problem = f"Has a syntax error{line}: {error.msg}."
    except (OSError, ValueError, RecursionError) as error:
        problem = f"Cannot be read: {getattr(error, 'strerror', error)}."
    return {"": Definition("companion", problem)}


def _classes(module: ast.Module) -> dict[str, Definition]:
    # A parent from another file cannot be followed, and most likely is a companion.
    parents = {name: Definition(kind, "") for name, kind in _KINDS.items()}
    found = {}
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and node.module not in sys.stdlib_module_names:
            for alias in node.names:
                kind = _KINDS.get(alias.name, "companion")
                parents[alias.asname or alias.name] = Definition(kind, "")
        elif isinstance(node, ast.ClassDef):
            bases = (ast.unparse(base).rpartition(".")[2] for base in node.bases)
            if parent := next((parents[base] for base in bases if base in parents), None):
                summary = (ast.get_docstring(node) or parent.summary).partition("\n")[0]
                definition = Definition(parent.kind, summary, (node, *parent.lineage))
                found[node.name] = parents[node.name] = definition
    return found


def _offered(classes: dict[str, Definition]) -> dict[str, Definition]:
    """As in loading, a class that another extends is not one to choose."""
    extended = {node.name for each in classes.values() for node in each.lineage[1:]}
    return {name: each for name, each in classes.items() if name not in extended}
