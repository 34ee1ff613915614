"""A pytest plug-in that keeps stdout for its own JSON lines, and sends all else to stderr.

It runs in the project's Python (3.7 or later) and pytest. PYTEST_DONT_REWRITE

Invariant: nothing that a test patches changes the report, and nothing here stops the run. So once
the tests have begun it calls only methods of built-in types, and functions that it bound on import.
"""

from __future__ import annotations

import builtins
import os
import re
import sys
from collections.abc import Callable
from json.encoder import encode_basestring_ascii
from typing import Any

import pytest

from .failures import Explainer

globals()["__builtins__"] = dict(vars(builtins))  # this module's own copy

OUTCOMES = ("failed", "error", "passed", "skipped", "xfailed", "xpassed")
NAME_LENGTH = 4096
# xdist and --stepwise use an interrupt to stop at a failure, as they were asked to.
STOP_ON_REQUEST = re.compile(r"Interrupted: (stopping after|Test failed, continuing)")


def remove_the_launchers_additions() -> None:
    """The tests, and whatever they or xdist start, get the environment as the user gave it."""
    folder = os.path.dirname(os.path.dirname(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    for name, ours, separator in (
        ("PYTHONPATH", folder, os.pathsep),
        ("PYTEST_PLUGINS", __name__, ","),
    ):
        theirs = [entry for entry in os.environ.pop(name, ours).split(separator) if entry != ours]
        if theirs:
            os.environ[name] = separator.join(theirs)


def take_stdout() -> Callable[..., None]:
    """Returns the function that sends one event."""
    sys.stdout.flush()
    out, getpid, pid = open(os.dup(1), "wb"), os.getpid, os.getpid()  # noqa: SIM115
    os.dup2(2, 1)

    def send(event: str, **fields: object) -> None:
        if getpid() == pid:  # not in a child that a test forked
            try:
                out.write(encoded({"event": event, **fields}).encode() + b"\n")
                out.flush()
            except (OSError, ValueError):  # a test closed it; the report will be seen to be cut
                pass

    return send


def encoded(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {encoded(each)}' for key, each in value.items()) + "}"
    return encode_basestring_ascii(value) if isinstance(value, str) else str(value).lower()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Reporter(config))


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        root = getattr(config, "rootpath", None) or config.rootdir  # type: ignore[attr-defined]
        self.explainer = Explainer(str(root), str(config.invocation_params.dir))
        self.module_type = pytest.Module
        self.session: pytest.Session | None = None
        self.running: dict[str, None] = {}
        self.selected: set[str] = set()
        self.reported: set[str] = set()
        # By test: its failed subtests wait for its own result, since a rerun would void them.
        self.subtests: dict[str, list[Any]] = {}

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, self.module_type):
            self.enter(collector.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.send_result(report, "error" if report.failed else "skipped")
        self.leave(report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.selected = {item.nodeid for item in session.items}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.selected = set(ids)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.enter(nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.send_subtests(nodeid)
        self.leave(nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        status = self.config.hook.pytest_report_teststatus(report=report, config=self.config)
        outcome = outcome_of(report, status[0] if status else report.outcome)
        is_subtest = type(report).__name__.lower() == "subtestreport"
        if report.outcome == "rerun":
            self.subtests.pop(report.nodeid, None)
        elif outcome == "failed" and is_subtest:
            self.subtests.setdefault(report.nodeid, []).append(report)
        elif outcome:
            if not is_subtest:
                self.send_subtests(report.nodeid)
            self.send_result(report, outcome)
        if report.when not in ("setup", "call", "teardown"):  # an xdist worker crashed
            self.leave(report.nodeid)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        reason = one_line(excinfo.value)
        send("stopped", reason=reason, on_request=bool(STOP_ON_REQUEST.search(reason)))

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        send("stopped", reason=one_line(excinfo.value), on_request=False)

    def pytest_unconfigure(self) -> None:
        for nodeid in list(self.subtests):
            self.send_subtests(nodeid)
        if self.session:
            status, collected = int(self.session.exitstatus), self.session.testscollected
            not_run = len(self.selected - self.reported)
            send("finished", status=status, collected=collected, not_run=not_run)

    def enter(self, nodeid: str) -> None:
        self.running[nodeid] = None
        if len(self.running) == 1:
            send("running", test=nodeid[:NAME_LENGTH])

    def leave(self, nodeid: str) -> None:
        if nodeid in self.running:
            del self.running[nodeid]
            # Under xdist, the oldest is the one that hangs.
            send("running", test=next(iter(self.running), "")[:NAME_LENGTH])

    def send_subtests(self, nodeid: str) -> None:
        for report in self.subtests.pop(nodeid, ()):
            self.send_result(report, "failed")

    def send_result(self, report: Any, outcome: str) -> None:
        self.reported.add(report.nodeid)
        if outcome in ("failed", "error"):
            test, failure = report.nodeid[:NAME_LENGTH], self.explainer.explain(report)
            send("result", outcome=outcome, phase=report.when, test=test, **failure)
        else:
            send("result", outcome=outcome)


def outcome_of(report: Any, category: str) -> str | None:
    """What pytest's last line counts this report as, if anything.

    A plug-in that draws its own progress, as pytest-sugar does, gives every phase a category.
    """
    if not report.count_towards_summary:
        return None
    in_fixture = report.when in ("setup", "teardown")
    if report.failed:
        return "error" if in_fixture or category == "error" else "failed"
    if report.passed and in_fixture:
        return None
    return category if category in OUTCOMES else None


def one_line(error: BaseException) -> str:
    first_line = str(error).partition("\n")[0][:NAME_LENGTH]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


remove_the_launchers_additions()
send = take_stdout()
