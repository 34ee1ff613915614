"""Asks what a new companion starts from, what it is called and how its tool is known."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textual.app import App
from textual.widget import Widget
from textual.widgets import Input, Static

from engine.authoring.names import built_in_names
from engine.project import COMPANIONS_FOLDER, find_root
from engine.system import relative_path
from workbench.catalog import catalog
from workbench.scaffold import TEMPLATES, name_for, pattern_for, scaffold
from workbench.widgets.dialogs import Form, Picker
from workbench.widgets.text import styled


def ask_for_a_new_companion(
    app: App[Any], on_written: Callable[[Path, bool], None], command: str = "", line: str = ""
) -> None:
    """`line` is a line that `command` printed, by which the companion is to know its tool.

    `on_written` is given the file, and whether its arguments are a whole command.
    """

    def name_it(source: str) -> None:
        is_template = source in TEMPLATES
        dialog = NewCompanion(source, name_for(command), line if is_template else "")
        app.push_screen(dialog, lambda path: on_written(path, is_template) if path else None)

    built_ins = (e for e in catalog() if e.name in built_in_names() and e.kind != "transform")
    copies = {each.name: f"A copy. {each.summary}" for each in built_ins}
    app.push_screen(Picker("Write a new companion from…", TEMPLATES | copies, name_it))


class NewCompanion(Form[Path]):
    KEYS = [("enter", "write it"), ("esc", "cancel")]

    def __init__(self, source: str, name: str, line: str) -> None:
        super().__init__(f"New companion · {source}")
        self._source = source
        self._line = line.strip()
        self._name_field = Input(name, "such as make-warnings", compact=True)
        self._pattern_field = Input(pattern_for(line), "none", compact=True, select_on_focus=False)

    def body(self) -> Iterable[Widget]:
        yield self.field("name", self._name_field)
        if self._line:
            yield self.field("recognized_by", self._pattern_field)
            words = (
                "It reads any command that prints a line which starts like that, so choose one "
                "that only this tool prints, on every run. This is made from the selected line:"
            )
            yield Static(styled((words, "dim")), classes="heading")
            yield Static(styled(self._line[:200]))

    def submit(self) -> None:
        folder = Path(relative_path(Path(find_root() or os.curdir, COMPANIONS_FOLDER)))
        name, pattern = self._name_field.value, self._pattern_field.value
        self.answer(scaffold(name, self._source, folder, recognized_by=pattern))
