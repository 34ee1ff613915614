"""Results of a Jest run, read from a reporter that writes where no test prints.

Each line is a part of what `jest --json` gives. That flag is not used: Jest writes nothing for it
after --bail, and crashes if a test compared a circular value.
"""

import functools
import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from engine import REPORT_PIPE, Capture, Record, TestReport, Unsupported

REPORTER = os.path.abspath(__file__).removesuffix(".py") + "_files/reporter.cjs"
NO_TEST_RUN = re.compile(
    r"--(help|version|init|list-?tests|show-?config|clear-?cache|watch(-?all)?)(=true)?|-[hv]",
    re.IGNORECASE,
)
# What these print is only in the report for people.
LISTING = re.compile(r"(?i)--(json|coverage|collect-?coverage|detect-?open-?handles)(=true)?")
FRAME = re.compile(r" +at (?:.*? \(|async )?(?:file://)?(.*?)(?::(\d+):\d+\)?|[)>])")
NOT_THE_PROJECT = re.compile(r"(^|/)node_modules/|^node:")
# In the report for people: the marked line of an excerpt, and the frame that it belongs to.
EXCERPT = re.compile(r"> +(\d+) \| (.*)\n(?:.*\n){1,12}? +at .*?([^/( ]+:\1):\d")
FILE_FAILED = re.compile(r"^ *● Test suite failed to run$", re.MULTILINE)
ADVICE = re.compile(r"Jest encountered an unexpected token.*?Details:", re.DOTALL)
RUN_FAILED = re.compile(
    r"Jest: .*[cC]overage.*|No tests found.*|process\.exit called with.*"
    r"|(Validation Error|Unrecognized CLI Parameters?):\n\n.*"
)


class Jest(TestReport):
    """Results of a Jest run."""

    command = ("jest",)
    started_through = (*REPORT_PIPE, f'NODE_OPTIONS+= --require "{REPORTER}"')
    streams = ("stdout",)
    changes_form, short_form = True, False
    record_limit = 256 << 20  # a saved document is one line
    bare_messages = r"(expect|assert\.\w+)\(.*"  # these name only the matcher

    def __init__(self) -> None:
        self.folder = ""  # paths are given from it
        self.has_finished = False
        self.remarks: list[str] = []

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_TEST_RUN.fullmatch(word):
                raise Unsupported(f"With {word}, jest has no finished run to report.")
            if LISTING.fullmatch(word):
                self.note("ArgumentIgnored")
                self.remarks.append(f"Not shown: what {word} prints.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        match record.json:
            case {"folder": str(folder)}:
                self.folder = folder + "/"
            case {"name": _, "message": _, "assertionResults": _} as file:
                self.on_file(file)
            case {"testResults": _, "snapshot": _, "wasInterrupted": _} as document:
                self.on_document(document)
            case _ if record.text.strip():
                self.unrecognized(f"not `jest --json`: {record.text[:200]}")

    def on_document(self, document: Any) -> None:
        self.has_finished = True
        for file in document["testResults"]:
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
        failed = self.counts["failed"]
        is_unexplained = not self.has_finished or (capture.exit_code and not failed)
        if is_unexplained and (found := RUN_FAILED.search(plain(capture.stderr))):
            if self.why_failed:  # a worker died, and only stderr says why
                self.remarks.append(found[0])
            self.command_failed(" ".join(found[0].split()))
        elif capture.complete and not self.has_finished and (failed or not capture.exit_code):
            self.command_failed("jest ended without reporting on all of its tests.")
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
