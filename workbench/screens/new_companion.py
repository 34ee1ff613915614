"""Asks what a new companion starts from, what it is called and how its tool is known."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.app import App
from textual.widgets import Input, Static

from engine.authoring.names import built_in_names
from engine.project import COMPANIONS_FOLDER, find_root
from engine.system import relative_path
from workbench.catalog import catalog
from workbench.scaffold import TEMPLATES, name_for, pattern_for, scaffold
from workbench.widgets.dialogs import Form, Picker, labelled
from workbench.widgets.text import styled

OnWritten = Callable[[Path, bool], None]  # the file, and whether its arguments are a whole command

_ABOUT_THE_PATTERN = (
    "It reads any command that prints a line which starts like that, so choose one that only this "
    "tool prints, on every run. This is made from the selected line:"
)


def ask_for_a_new_companion(
    app: App[Any], on_written: OnWritten, command: str = "", line: str = ""
) -> None:
    """`line` is a line that `command` printed, by which the companion is to know its tool."""

    def name_it(source: str) -> None:
        sample = line if source in TEMPLATES else ""
        app.push_screen(NewCompanion(source, name_for(command), sample, on_written))

    built_ins = (e for e in catalog() if e.name in built_in_names() and e.kind != "transform")
    copies = {each.name: f"A copy. {each.summary}" for each in built_ins}
    app.push_screen(Picker("Write a new companion from…", TEMPLATES | copies, name_it))


class NewCompanion(Form):
    KEYS = [("enter", "write it"), ("esc", "cancel")]

    def __init__(self, source: str, name: str, line: str, on_written: OnWritten) -> None:
        self._source = source
        self._on_written = on_written
        self._name_field = Input(name, "such as make-warnings", compact=True)
        self._pattern_field = Input(pattern_for(line), "none", compact=True, select_on_focus=False)
        body = [labelled("name", self._name_field)]
        if line.strip():
            body.append(labelled("recognized_by", self._pattern_field))
            body.append(Static(styled((_ABOUT_THE_PATTERN, "dim")), classes="heading"))
            body.append(Static(styled(line.strip()[:200])))
        super().__init__(f"New companion · {source}", *body)

    def submit(self) -> None:
        folder = Path(relative_path(Path(find_root() or os.curdir, COMPANIONS_FOLDER)))
        path = scaffold(self._name_field.value, self._source, folder, self._pattern_field.value)
        self.action_close()
        self._on_written(path, self._source in TEMPLATES)
