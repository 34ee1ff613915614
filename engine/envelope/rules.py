"""What a format demands of a result before it is written: its limits, its shape and its codes."""

from typing import Any

from engine.envelope.cut import Path
from engine.result.limits import Limit
from engine.result.result import Result

SMALLEST_BUDGET = 1024
LIST_LENGTH = 1000


class FormatRules:
    name: str
    budget = Limit("budget", 4096, SMALLEST_BUDGET, 65_536)
    string_characters = 2048
    shortenable_characters: int | None = None  # if more, in text that a preview lets the budget cut
    summary_characters = 160
    depth = 16
    ranked_items = LIST_LENGTH  # in one preview
    no_data: Any = None  # what stands for the data when there is none

    # Where things stand in the document, so that a cut can point at them.
    summary_path: Path | None = ("Summary",)
    data_path: Path = ("Data",)
    error_path: Path = ("Error",)
    stderr_path: Path = ("Error", "Stderr")
    execution_path: Path | None = None
    issues_path: Path
    items_path: Path | None = None
    notices_path: Path = ("Notices",)

    def code(self, code: str) -> str:
        """This format's spelling of one of the quiet format's error codes."""
        return code

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        """The data in this format's shape, and the reasons for anything that this lost."""
        return result.data, []
