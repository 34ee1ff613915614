"""Lists what can be run from here, and the commands that `exec` routes to each.

Invariant: no companion is imported to list it, and the routes are those that `exec` follows.
"""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine import companions
from engine.authoring.loading import split_path
from engine.authoring.names import built_in_names, entry_points, is_installed
from engine.project import COMPANIONS_FOLDER, HOW_TO_TRUST, Project, is_trusted, load_project
from engine.routing import route, usable_routes
from engine.routing.table import BUILT_IN_ROUTES
from engine.system import relative_path
from workbench.definitions import Definition, installed_definition, offered_in


class Entry(NamedTuple):
    name: str  # what to pass as COMPANION
    kind: str  # "companion", "task" or "transform"
    summary: str
    commands: tuple[str, ...] = ()  # the leading words that `exec` routes to it


class RouteTable(NamedTuple):
    companions: dict[str, str | None]  # by leading words, as the catalog names them; None: no route
    warnings: list[str]

    def commands_of(self, name: str | None) -> tuple[str, ...]:
        return tuple(words for words, companion in self.companions.items() if companion == name)


def catalog() -> list[Entry]:
    """The project's files, then the built-ins, then the entry points."""
    project = load_project()
    found, routes = {**local_definitions(project), **installed_definitions()}, route_table(project)
    return [
        Entry(name, each.kind, each.summary, routes.commands_of(name))
        for name, each in found.items()
    ]


def route_table(project: Project) -> RouteTable:
    routes, mistakes, untrusted = usable_routes(project)
    warnings = [*project.warnings, *mistakes]
    if project.root and not is_trusted(project.root):
        if untrusted:
            warnings.append(f"No route leads to {', '.join(sorted(untrusted))}: {HOW_TO_TRUST}")
        elif project_definitions(project.root):
            warnings.append(f"Its own companions load only by their paths: {HOW_TO_TRUST}")
    chosen = {" ".join(key): route(key, routes) for key in (*routes, *BUILT_IN_ROUTES)}
    names = {
        words: _name_here(each.companion, project) if each.is_caught else None
        for words, each in chosen.items()
    }
    return RouteTable(names, warnings)


def local_definitions(project: Project) -> dict[str, Definition]:
    """Those in the project's companions/, in the one here, and wherever else a route leads."""
    found = _in_folder(Path(project.root or os.curdir, COMPANIONS_FOLDER))
    found |= _in_folder(Path(COMPANIONS_FOLDER))
    for target in usable_routes(project)[0].values():
        if isinstance(target, str) and (located := split_path(target)):
            offered = offered_in(Path(located[0]))
            if definition := offered.get(located[1]) or next(iter(offered.values()), None):
                found.setdefault(target, definition)
    return {_name_here(path, project): each for path, each in found.items()}


def project_definitions(root: str | None) -> dict[str, Definition]:
    """By the names that they have once the project is trusted, or else by paths from its root."""
    if root is None:
        return {}
    found = _in_folder(Path(root, COMPANIONS_FOLDER))
    return {_bare_name(path, root) or relative_path(path, root): found[path] for path in found}


def installed_definitions() -> dict[str, Definition]:
    found = {name: _built_in_definition(name) for name in built_in_names()}
    for point in sorted(entry_points(), key=lambda point: point.name):
        if point.name not in found:
            module, _, class_name = point.value.partition("[")[0].partition(":")
            unknown = Definition("companion", f"Installed as {point.value}.")
            found[point.name] = installed_definition(module.strip(), class_name.strip()) or unknown
    return found


@cache
def _built_in_definition(name: str) -> Definition:
    """Without its syntax tree, which is large: a built-in can be loaded to learn more."""
    path = Path(companions.__file__).with_name(f"{name.replace('-', '_')}.py")
    return next(iter(offered_in(path).values()), Definition("companion", ""))._replace(lineage=())


def _in_folder(folder: Path) -> dict[str, Definition]:
    found = {}
    for path in sorted(folder.glob("[!_.]*.py")):
        offered = offered_in(path)
        for class_name, definition in offered.items():
            found[f"{path}:{class_name}" if len(offered) > 1 else str(path)] = definition
    return found


def _name_here(companion: str, project: Project) -> str:
    """The shortest thing that loads it from the working directory."""
    if not split_path(companion):
        return companion
    named = project.root and is_trusted(project.root) and _bare_name(companion, project.root)
    return named or relative_path(companion)


def _bare_name(path: str, root: str) -> str | None:
    folder, file = os.path.split(os.path.abspath(path))
    name = file.removesuffix(".py")
    is_named = folder == os.path.join(root, COMPANIONS_FOLDER) and name not in (file, "")
    return name if is_named and name[0] not in "._" and not is_installed(name) else None
