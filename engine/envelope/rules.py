"""The rules of each format: its limits, where things stand in it, and how it spells a code."""

import re
from functools import cache
from typing import Any

from engine.result import codes
from engine.result.clipping import compact_json
from engine.result.errors import InvalidRequest
from engine.result.limits import LARGEST_BUDGET, SMALLEST_BUDGET, STORED_MAX_ITEMS, Limit
from engine.result.preview import PreviewList
from engine.result.result import Result

LIST_LENGTH = 1000
PUMP_CODES = {
    codes.UNSUPPORTED: "UnsupportedNativeArguments",
    codes.START_FAILED: "StartFailed",
    codes.NATIVE_FAILED: "CommandFailed",
    codes.PARSER_FAILED: "UnrecognizedFormat",
}

_Keys = tuple[str, ...]


class Format:
    name: str
    is_json = True
    budget = Limit("budget", 4096, SMALLEST_BUDGET, LARGEST_BUDGET)
    string_characters = 2048
    shortenable_characters: int | None = None  # if more, in text that a preview lets the budget cut
    summary_characters = 160
    depth = 16
    ranked_items = LIST_LENGTH  # in one preview
    no_data: Any = None  # what stands for the data when there is none

    # Where things stand in the document, so that a cut can point at them.
    summary_path: _Keys | None = ("Summary",)
    data_path: _Keys = ("Data",)
    error_path: _Keys = ("Error",)
    stderr_path: _Keys = ("Error", "Stderr")
    execution_path: _Keys | None = None
    issues_path: _Keys
    items_path: _Keys | None = None
    notices_path: _Keys = ("Notices",)

    @property
    def suffix(self) -> str:
        """That of a file that holds one envelope."""
        return ".json" if self.is_json else ".txt"

    def encode(self, document: Any) -> bytes:
        """The envelope as it is sent, with no final newline."""
        return compact_json(document) if self.is_json else "\n".join(document).encode()

    def checked(self, budget: int | None) -> int:
        """`budget`, or the default for None. Raises InvalidRequest if it is out of range."""
        try:
            return self.budget.default if budget is None else self.budget.check(budget)
        except InvalidRequest as error:
            raise InvalidRequest(f"In the {self.name} format, {error}") from None

    def code(self, code: str) -> str:
        """This format's spelling of one of the quiet format's error codes."""
        return code

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        """The data in this format's shape, and the reasons for anything that this lost."""
        return result.data, []


class Quiet(Format):
    name = "quiet"
    execution_path = ("Execution",)
    issues_path = ("Execution", "Issues")


class Pump(Format):
    name = "pump"
    budget = Limit("budget", 8192, SMALLEST_BUDGET, 8192)
    string_characters = 512
    summary_characters = 512
    depth = 12
    no_data = {"Items": []}
    issues_path = ("Data", "Issues")
    items_path = ("Data", "Items")

    def code(self, code: str) -> str:
        return PUMP_CODES.get(code, code)

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        data, provenance = result.data, result.provenance
        if provenance.task and not isinstance(data, list):
            # One value is the task's whole answer, not an example: the previews in it go first.
            return {"Items": [] if data is None else [data]}, []
        if data is None:
            return None, []
        if not isinstance(data, dict):
            data = {"Items": data} if isinstance(data, list) else {"Value": data}
        items = data.get("Items")
        if not isinstance(items, list):
            # An Items of another type cannot stay where readers expect a list.
            shaped = data if items is None else {"Value": data}
            return {**shaped, "Items": []}, []
        if isinstance(items, PreviewList) and not items.mapped:
            return data, []
        kept = items[: provenance.max_items]
        lost = len(items) - len(kept)
        reason = codes.TASK_ITEM_LIMIT if provenance.task else codes.ITEM_LIMIT
        # A map's list is only as long as the preview that it was made from.
        counted = bool(provenance.task) or codes.INTERMEDIATE_TRUNCATION not in result.reasons
        return {**data, "Items": PreviewList(kept, lost, counted=counted)}, [reason] if lost else []


class Agentout(Format):
    name = "agentout"
    summary_path = None
    data_path = ("data",)
    error_path = ("error",)
    stderr_path = ("error", "message")
    notices_path = ("notices",)
    issues_path = ("task", "issues")

    def code(self, code: str) -> str:
        return snake_case(code)


class PlainText(Format):
    name = "text"
    is_json = False
    shortenable_characters = Format.budget.highest
    summary_characters = 240
    ranked_items = STORED_MAX_ITEMS.highest  # a line can be far shorter than an item in JSON
    issues_path = ("Issues",)


class AnswerText(PlainText):
    """The answer is made from a recording, in `engine.answer`. A bare Result is written as text."""

    name = "answer"
    budget = Format.budget._replace(default=8192)
    summary_characters = 480  # the totals of several tools


@cache  # the ladder writes the same keys at each rung
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[ -]+", "_", name).lower()
