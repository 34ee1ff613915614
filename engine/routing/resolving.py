"""Turns a project's routes into those that can be followed here, and says why others cannot.

Invariant: no route that comes out of here loads a file unless the project is trusted.
"""

import os
from collections.abc import Sequence
from typing import Literal

from engine.authoring.loading import split_path
from engine.authoring.names import is_installed
from engine.project.places import companion_file
from engine.project.settings import Project, Routes, warning
from engine.project.trust import HOW_TO_TRUST, is_trusted
from engine.routing.router import Route, route
from engine.routing.table import FALLBACK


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
