"""Test results in JUnit XML, which nearly every test runner can write.

Counts are of the `testcase` elements, since writers disagree on what a suite's own totals include.
The parser, expat, loads no external entity and refuses one that expands without bound.
"""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from engine import Capture, Record, TestReport

# XML allows none of these, yet writers copy them from what a test printed.
NOT_XML = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
FRAME = re.compile(r'\s*(at \S.*:\d+\)?$|File ".*", line \d)')
PYTEST_PLACE = re.compile(r"(?![E>] )(\S+\.py:\d+):(?: \w*| in \S+)?")
LIBRARY = re.compile(r"site-packages|dist-packages|lib/python\d|\\Lib\\")
NOT_RUN = ("notrun", "disabled", "skipped")


class Document:
    """One report, read as it comes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parser: Any = XMLPullParser(("start", "end"))
        self.open: list[Element] = []
        self.has_begun = self.is_refused = False
        self.claims_failures = self.has_failures = False


class Junit(TestReport):
    """Results in JUnit XML: the output itself, or the report files that a command writes."""

    success_codes = range(126)  # a runner may exit with its number of failures
    bare_messages = TestReport.bare_messages + r"|[\w.]*Assertion\w*(: .{0,44})?"

    def __init__(self, reports: str = "") -> None:
        self.output = Document("The output")
        self.refusal = ""
        if reports:
            self.report_files, self.long_records = (reports,), "shorten"
        else:
            self.record_limit = 16 << 20  # a report is often one line

    def on_record(self, record: Record) -> None:
        self.ignore(record)  # a finding is an element of a report, never a line
        if self.report_files or record.stream == "stderr":
            self.other(record)
        else:
            self.read(self.output, record.text + "\n")

    def read(self, document: Document, text: str, is_last: bool = False) -> None:
        if document.is_refused:
            return
        text = text if document.has_begun else text.lstrip("\ufeff \t\r\n")
        document.has_begun |= bool(text)
        try:
            document.parser.feed(NOT_XML.sub("", text))
            self.take_elements(document)
            if is_last and not document.is_refused:
                document.parser.close()
                self.take_elements(document)
        except ParseError as error:
            what = "cut short" if document.open else "no XML"
            self.refuse(document, f"is {what} or damaged: {error}")
        if is_last and document.claims_failures and not document.has_failures:
            self.refuse(document, "counts failures, but has no test that failed")

    def refuse(self, document: Document, why: str) -> None:
        if not document.is_refused:
            self.refusal = self.refusal or f"{document.name} {why}"
            self.unrecognized(f"{document.name} {why}")
        document.is_refused = True

    def take_elements(self, document: Document) -> None:
        for event, element in document.parser.read_events():
            tag = element.tag = element.tag.rpartition("}")[2]  # without a namespace
            if event == "start":
                if not document.open and tag not in ("testsuites", "testsuite"):
                    self.refuse(document, f"is no JUnit report: its root is <{tag}>")
                    return
                document.open.append(element)
                continue
            document.open.pop()
            if any(parent.tag == "testcase" for parent in document.open):
                continue
            if tag == "testcase":
                document.has_failures |= self.on_test(element)
            elif tag in ("error", "failure") and document.open:
                self.report_failure("error", document.open[-1], element)
                document.has_failures = True
            elif tag.startswith("testsuite"):
                counts = element.get("failures", ""), element.get("errors", "")
                document.claims_failures |= any(count.strip("0 ") for count in counts)
            if document.open:
                document.open[-1].remove(element)  # so that memory stays flat

    def on_test(self, test: Element) -> bool:
        """Reports it, and says whether it failed."""
        failure = next((child for child in test if child.tag in ("failure", "error")), None)
        if failure is not None:
            is_unloadable = failure.get("message") == "collection failure"  # pytest's words
            self.report_failure("error" if is_unloadable else "failed", test, failure)
        elif test.find("skipped") is not None or test.get("status") in NOT_RUN:
            self.report("skipped")
        else:
            self.report("passed")
            if any(child.tag.startswith("flaky") for child in test):
                self.warn(f"{name_of(test)} failed, and passed when it was run again.")
        return failure is not None

    def report_failure(self, outcome: Any, test: Element, failure: Element) -> None:
        lines = (failure.text or "").strip("\n").rstrip().split("\n")
        location, message, detail = self.explain_failure(lines, failure.get("message", "").strip())
        if not location and test.get("file") and test.get("line"):
            location = f"{test.get('file')}:{test.get('line')}"
        printed = [
            f"{child.tag}:\n{child.text.strip()}"
            for child in test
            if child.tag in ("system-out", "system-err") and child.text and child.text.strip()
        ]
        message = message or failure.get("type", "")
        detail = [*detail, *printed]
        self.report(outcome, name_of(test), location=location, message=message, detail=detail)

    def explain_failure(self, lines: list[str], said: str) -> tuple[str | None, str, Sequence[str]]:
        """From the text of a failure, and from what its attribute `message` has `said`."""
        if any(line.startswith("E  ") for line in lines):
            return explain_pytest(lines)
        if any(map(FRAME.match, lines)):
            has_message = not lines[0].lstrip().startswith("at ")
            return self.explain(lines if has_message else [*said.split("\n"), *lines])
        location, message, detail = self.explain(lines)
        if said.lower() in ("", "failed", "failure", "error") or said in message:
            return location, message or said, detail
        return location, said, [line for line in lines if line.strip() not in said]

    def parse(self, capture: Capture) -> dict[str, Any]:
        for path, text in capture.reports.items():
            self.read(Document(path), text, is_last=True)
        if not self.report_files:
            self.read(self.output, "", is_last=True)
        elif not capture.reports:
            self.command_failed(f"The command wrote no report that matches {self.report_files[0]}.")
        self.why_failed = self.why_failed or self.refusal
        return super().parse(capture)


def name_of(test: Element) -> str:
    group, name = test.get("classname", ""), test.get("name", "")
    return name if name.startswith(group) else f"{group}.{name}"


def explain_pytest(lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
    """pytest writes a traceback in its own style, where `E` marks the lines of each exception."""
    *causes, last = (
        [line[1:].strip() for line in block.splitlines()]
        for block in re.findall(r"(?m)(?:^E(?: .*)?$\n?)+", "\n".join(lines))
    )
    places = [found[1] for line in lines if (found := PYTEST_PLACE.fullmatch(line))]
    own = [place for place in places if not LIBRARY.search(place)]
    detail = [*filter(None, last[1:]), *(f"Caused by {cause[0]}" for cause in causes)]
    return own[-1] if own else None, last[0], detail
