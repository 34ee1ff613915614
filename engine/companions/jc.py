"""Any command that jc has a parser for. It needs the extra: companion-workbench[jc].

The output is read as one document. Even jc's streaming parsers pull their lines from inside a
generator, which could not be kept as a companion's state.
"""

import io
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from engine import Capture, Companion, Preview, Unsupported, counted


class Jc(Companion):
    """Rows of any command that jc can parse; needs the extra jc."""

    env = {"LC_ALL": "C.UTF-8"}  # jc reads English words, dates and numbers

    def __init__(self, parser: str) -> None:
        self.parser = parser.strip().lower().lstrip("-").replace("-", "_")

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        try:
            from jc import parser_mod_list
        except ImportError:
            raise Unsupported(
                "jc is not installed. Add it with: pip install 'companion-workbench[jc]'"
            ) from None
        parsers = parser_mod_list(show_hidden=True, show_deprecated=True)
        if self.parser not in parsers:
            close = get_close_matches(self.parser, parsers, n=1)
            advice = f"Did you mean {close[0]}?" if close else "`jc --help` lists them."
            raise Unsupported(f"jc has no parser named {self.parser!r}. {advice}")
        return args

    def parse(self, capture: Capture) -> object:
        rows, problem = Preview(), None
        try:
            for row in parsed(self.parser, capture.stdout):
                rows.add(row)
        except Exception as error:  # on the wrong text, a parser may raise anything
            problem = f"raised {type(error).__name__} ({error})"
        if capture.complete and (problem or not rows.total):
            start = capture.stdout.strip().partition("\n")[0] or "(no output)"
            self.unrecognized(f"jc's {self.parser} parser {problem or 'found no row'} in: {start}")
        return {"RowCount": capture.exact(rows.total), "Complete": capture.complete, "Items": rows}

    def summarize(self, data: Any) -> str:
        if (count := data["RowCount"]) is None:
            return f"The number of {self.parser} rows is unknown."
        return counted(count, f"{self.parser} row") + "."


def parsed(parser: str, text: str) -> Iterator[Any]:
    from jc import parse, parser_info

    about = parser_info(parser)
    # In a file, such as CSV or YAML, blank lines and empty objects may be data. In what a command
    # prints they are not, and a table's parser would take a blank first line for the header.
    is_of_a_command = "command" in about.get("tags", ())
    if is_of_a_command:
        text = re.sub(r"\A(?:[ \t]*+[\r\n])++", "", text)
    lines = io.StringIO(text, newline=None)  # as jc reads its standard input
    found = parse(parser, lines if about.get("streaming") else lines.read(), quiet=True)
    if not isinstance(found, dict):
        yield from (row for row in found if row != {} or not is_of_a_command)
    elif any(value not in (None, [], {}) for value in found.values()):
        yield found
