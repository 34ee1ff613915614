"""Results of a Jest run, read from its JSON document, which goes where no test prints.

Jest's own reporters, or those of the config, run as ever. Their report is the one for people.
"""

import functools
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from engine import REPORT_PIPE, Capture, Record, TestReport, Unsupported

# With --bail, Jest exits before it writes the document.
NO_REPORT = re.compile(
    r"--(help|version|init|json|output-?file|bail|list-?tests|show-?config|clear-?cache"
    r"|watch(-?all)?)(=(?!false).*)?|-[a-z]*[hvb][a-z]*",
    re.IGNORECASE,
)
LISTING = re.compile(r"--(coverage|collect-?coverage|detect-?open-?handles)(=true)?", re.IGNORECASE)
FRAME = re.compile(r" +at (?:.*? \(|async )?(?:file://)?(.*?)(?::(\d+):\d+)?\)?")
NOT_THE_PROJECT = re.compile(r"(^|/)node_modules/|^node:")
# In the report for people: the marked line of an excerpt, and the frame that it belongs to.
EXCERPT = re.compile(r"> +(\d+) \| (.*)\n(?:.*\n){1,12}? +at .*?([^/( ]+:\1):\d")
FILE_FAILED = re.compile(r"^ *● Test suite failed to run$", re.MULTILINE)
ADVICE = re.compile(r"Jest encountered an unexpected token.*?Details:", re.DOTALL)
RUN_FAILED = re.compile(
    r"Jest: .*[cC]overage.*|No tests found.*|process\.exit called with.*|Validation Error:\n\n.*"
)


class Jest(TestReport):
    """Results of a Jest run."""

    command = ("jest", "--json", "--outputFile=$WORKBENCH_REPORT")
    started_through = REPORT_PIPE
    streams = ("stdout",)
    changes_form, short_form = True, False
    record_limit = 256 << 20  # the document is one line
    bare_messages = r"(expect|assert\.\w+)\(.*"  # these name only the matcher

    def __init__(self) -> None:
        self.folder = ""  # paths are given from it
        self.has_report = False
        self.remarks: list[str] = []

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, jest gives no report to read. Leave it out.")
            if LISTING.fullmatch(word):
                self.note("ArgumentIgnored")
                self.remarks.append(f"Not shown: what {word} prints.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        try:
            if "folder" in (document := record.json):
                self.folder = document["folder"] + "/"
            else:
                self.on_document(document)
        except (LookupError, TypeError):
            if record.text.strip():
                self.unrecognized(f"not `jest --json`: {record.text[:200]}")

    def on_document(self, document: Any) -> None:
        self.has_report = True
        for file in sorted(document["testResults"], key=lambda file: file["name"]):
            self.on_file(file)
        snapshots = document["snapshot"]
        if snapshots["unchecked"] or (snapshots["filesRemoved"] and not snapshots["didUpdate"]):
            self.remarks.append("Some snapshots are obsolete: `jest -u` removes them.")
        if document["wasInterrupted"]:
            self.command_failed("jest was interrupted.")

    def on_file(self, file: Any) -> None:
        path, printed = file["name"].removeprefix(self.folder), plain(file["message"])
        for test in file["assertionResults"]:
            if test["status"] == "failed":
                name = " › ".join([path, *test["ancestorTitles"], test["title"]])
                stack = plain("\n".join(test["failureMessages"])).removeprefix("Error: ")
                self.on_failure("failed", name, stack, printed)
            else:
                self.report("passed" if test["status"] == "passed" else "skipped")
        for stack in FILE_FAILED.split(printed)[1:]:
            self.on_failure("error", path, textwrap.dedent(ADVICE.sub("", stack)), "")

    def on_failure(self, outcome: Any, test: str, stack: str, printed: str) -> None:
        words, places = [], []
        for line in stack.replace(self.folder, "").split("\n"):
            if not (frame := line.startswith("  ") and FRAME.fullmatch(line)):
                words += [line] if line.strip() else []
            elif frame[2] and not NOT_THE_PROJECT.search(frame[1]):
                places.append(f"{frame[1]}:{frame[2]}")
        message = words.pop(0) if words else "failed"
        # Jest 30 gives what a test threw, or its timeout, again as its own cause.
        if f"[cause]: Error: {message}" in words:
            del words[words.index(f"[cause]: Error: {message}") :]
        causes = [line for line in words if line.startswith("[cause]: ")]
        self.report(
            outcome,
            test,
            location=places[0] if places else None,
            message=message,
            detail=with_source(words, places, printed),
            root_cause=causes[-1] if causes else None,
        )

    def parse(self, capture: Capture) -> dict[str, Any]:
        is_unexplained = not self.counts["failed"] and (capture.exit_code or not self.has_report)
        if capture.complete and is_unexplained:
            if cause := RUN_FAILED.search(plain(capture.stderr)):
                self.command_failed(" ".join(cause[0].split()))
            elif not capture.exit_code:
                self.unrecognized("jest ended without its JSON report.")
        return super().parse(capture)

    def summarize(self, data: Any) -> str:
        return " ".join([super().summarize(data), *self.remarks])


def plain(text: str) -> str:
    return Record("stdout", text).plain


def with_source(words: list[str], places: list[str], printed: str) -> Iterator[str]:
    yield from words
    for index, place in enumerate(dict.fromkeys(places)):
        if source := sources_in(printed).get(place.rpartition("/")[2]):
            yield f"{place}: {source}"
        elif index:
            yield f"at {place}"


@functools.lru_cache(1)
def sources_in(printed: str) -> dict[str, str]:
    return {place: source.strip() for _, source, place in EXCERPT.findall(printed)}
