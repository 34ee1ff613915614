"""Results of the project's own pytest, in a form that no test's printing can forge.

pytest has no such form, so a launcher hands it a plug-in. The plug-in alone gets the real stdout,
for its JSON lines; all else, pytest's usual report included, goes to stderr.
"""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

# The plug-in is imported from a zip file that has no name, so even a killed run leaves nothing.
LAUNCHER = """
import os, sys, tempfile, zipfile
plugin, *command = sys.argv[1:]
given = {name: os.environ.get(name) for name in ("PYTHONPATH", "PYTEST_PLUGINS")}
archive, report = tempfile.TemporaryFile(), os.dup(1)
with zipfile.ZipFile(archive, "w") as files:
    files.writestr("workbench_report.py", f"REPORT, GIVEN = {report}, {given!a}{plugin}")
archive.flush()
for descriptor in (archive.fileno(), report):
    os.set_inheritable(descriptor, True)
os.dup2(2, 1)
for name, ours, separator in (
    ("PYTHONPATH", f"/dev/fd/{archive.fileno()}", os.pathsep),
    ("PYTEST_PLUGINS", "workbench_report", ","),
):
    os.environ[name] = separator.join(filter(None, [given[name], ours]))
try:
    os.execvp(command[0], command)
except OSError as error:
    print(f"Cannot start {command[0]}: {error.strerror}. Install it, or check PATH.")
    sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
"""

# It runs in the project's Python and pytest, which may be older than ours.
PLUGIN = r"""
import json, os, re, textwrap
import pytest

# Whatever pytest starts, xdist's workers included, sees the environment as the user gave it.
os.set_inheritable(REPORT, False)
for name, value in GIVEN.items():
    os.environ.pop(name) if value is None else os.environ.update({name: value})

MESSAGE_BYTES = 240  # so that one failure fits the smallest budget
NAME_LENGTH = 4096
COLOR = re.compile(r"\x1b\[[\d;]*m")

def pytest_configure(config):
    config.pluginmanager.register(Reporter(config))

class Reporter:
    # Bound now, since a test may patch any of them.
    dumps, getpid, out = staticmethod(json.dumps), os.getpid, open(REPORT, "w", buffering=1)

    def __init__(self, config):
        self.config, self.pid, self.session = config, os.getpid(), None
        self.running, self.selected, self.reported = {}, set(), set()

    def send(self, event, **fields):
        if self.getpid() == self.pid:  # not in a child that a test forked
            self.out.write(self.dumps({"event": event, **fields}) + "\n")

    def enter(self, nodeid):
        self.running[nodeid] = True
        if len(self.running) == 1:
            self.send("running", test=nodeid[:NAME_LENGTH])

    def leave(self, nodeid):
        if self.running.pop(nodeid, False):  # under xdist, the oldest is the one that hangs
            self.send("running", test=next(iter(self.running), "")[:NAME_LENGTH])

    def pytest_sessionstart(self, session):
        self.session = session

    def pytest_collectstart(self, collector):
        if isinstance(collector, pytest.Module):
            self.enter(collector.nodeid)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.result(report, "error" if report.failed else "skipped")
        self.leave(report.nodeid)

    def pytest_collection_finish(self, session):
        self.selected = {item.nodeid for item in session.items}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids):
        self.selected = set(ids)

    def pytest_runtest_logstart(self, nodeid):
        self.enter(nodeid)

    def pytest_runtest_logfinish(self, nodeid):
        self.leave(nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report):
        if type(report).__name__.lower() == "subtestreport" and not report.failed:
            return  # pytest counts these at some verbosities only
        status = self.config.hook.pytest_report_teststatus(report=report, config=self.config)
        outcome = status[0] if status else report.outcome
        if report.failed:
            self.result(report, "error" if outcome == "error" else "failed")
        elif outcome in ("passed", "skipped", "xfailed", "xpassed"):
            self.result(report, outcome)
        if report.when not in ("setup", "call", "teardown"):  # an xdist worker crashed
            self.leave(report.nodeid)

    def pytest_keyboard_interrupt(self, excinfo):
        # xdist and --stepwise use an interrupt to stop at a failure, as they were asked to.
        reason, _ = shortened(excinfo.exconly())
        on_request = re.search(r"Interrupted: (stopping after|Test failed, continuing)", reason)
        self.send("stopped", reason=reason, on_request=bool(on_request))

    def pytest_internalerror(self, excinfo):
        self.send("stopped", reason=shortened(excinfo.exconly())[0], on_request=False)

    def pytest_unconfigure(self):
        if self.session:
            self.send("finished", status=int(self.session.exitstatus),
                      collected=self.session.testscollected,
                      not_run=len(self.selected - self.reported))

    def result(self, report, outcome):
        self.reported.add(report.nodeid)
        if not report.failed:
            return self.send("result", outcome=outcome)
        text = COLOR.sub("", str(report.longrepr))
        crash = getattr(report.longrepr, "reprcrash", None)
        message, cut = shortened(crash.message if crash else explanation(text))
        self.send("result", outcome=outcome, phase=report.when, test=report.nodeid[:NAME_LENGTH],
                  location=self.location(report, crash, text), message=message, cut=cut)

    def location(self, report, crash, text):
        '''The innermost line that is the project's own, or else where the test is.'''
        root, here = self.config.rootpath, self.config.invocation_params.dir
        frames = re.findall(r'(?m)^(?:E +File ")?(?!E )(\S.{0,999}?)(?::|", line )(\d+)\b', text)
        for path, line in reversed(frames + ([(crash.path, crash.lineno)] if crash else [])):
            file = os.path.normpath(here / path)
            is_own = file.startswith(os.path.join(root, "")) and "-packages" + os.sep not in file
            if is_own and os.path.isfile(file):
                return f"{os.path.relpath(file, here)}:{line}"
        path, line, _ = getattr(report, "location", None) or (report.fspath, None, None)
        return os.path.relpath(root / path, here) + ("" if line is None else f":{line + 1}")

def explanation(text):
    '''The last exception in a traceback, or a doctest's report without its listing.'''
    marked = re.findall(r"(?m)(?:^E .*\n?)+", text)
    if not marked:
        return re.sub(r"(?m)^\d{3,} .*\n|^.*: DocTestFailure$", "", text)
    return re.sub(r"\A(?: .*\n)+", "", textwrap.dedent(re.sub(r"(?m)^E", "", marked[-1])))

def shortened(message):
    whole = COLOR.sub("", message).strip()
    if len(whole.encode(errors="replace")) <= MESSAGE_BYTES:
        return whole, False
    start = whole.encode(errors="replace")[:MESSAGE_BYTES].decode(errors="ignore")
    # Never in mid-word: half a secret would not be recognised, and so not redacted.
    return re.sub(r"[!-~]+\Z", "", start) + "…", True
"""

NO_TEST_RUN = re.compile(
    r"--(help|version|markers|fixtures|funcargs|fixtures-per-test|cache-show(=.*)?|looponfail)"
    r"|-[lqsvx]*[hVf][lqsvx]*"
)
COUNTS = {
    "failed": "Failed",
    "error": "Errors",
    "passed": "Passed",
    "skipped": "Skipped",
    "xfailed": "XFailed",
    "xpassed": "XPassed",
}
OK, TESTS_FAILED, INTERRUPTED, NO_TESTS, TOO_MANY_WARNINGS = 0, 1, 2, 5, 6


class Pytest(Companion):
    """Results of a pytest run."""

    command = ("pytest",)
    record_limit = 1 << 20

    def __init__(self) -> None:
        self.success_codes: set[int] = {OK, TESTS_FAILED, NO_TESTS, TOO_MANY_WARNINGS}
        self.counts = dict.fromkeys(COUNTS.values(), 0)
        self.failures = Preview()
        self.collected = self.not_run = 0
        self.running = ""
        self.cause = ""  # why the counts do not cover the tests that were asked for
        self.status: int | None = None  # pytest's own, once it has finished

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_TEST_RUN.fullmatch(word):
                raise Unsupported(f"With {word}, pytest has no test results to report.")
        return [sys.executable, "-I", "-S", "-c", LAUNCHER, PLUGIN, *self.command, *args]

    def on_record(self, record: Record) -> None:
        try:
            if record.text.strip():
                self.on_event(json.loads(record.text))
        except (ValueError, LookupError, TypeError):
            self.unrecognized(f"not the report that `workbench run pytest` asks for: {record.text}")

    def on_event(self, event: Any) -> None:
        self.status = None
        match event["event"]:
            case "running":
                self.running = event["test"]
            case "result":
                self.counts[COUNTS[event["outcome"]]] += 1
                if event["outcome"] in ("failed", "error"):
                    self.on_failure(event)
            case "stopped" if event["on_request"]:
                self.success_codes.add(INTERRUPTED)
            case "stopped":
                self.cause = self.cause or event["reason"]
            case "finished":
                self.collected += event["collected"]
                self.not_run += event["not_run"]
                self.status = int(event["status"])
            case other:
                raise LookupError(other)

    def on_failure(self, event: Any) -> None:
        test, message = event["test"], event["message"]
        if event["cut"] and not self.failures.full:
            self.note("FieldLimit")
        self.failures.add({"Test": test, "Location": event["location"], "Message": message})
        if event["phase"] == "collect":
            # Under xdist or -x pytest exits 1 for this, though the file's tests are unknown.
            self.success_codes.discard(TESTS_FAILED)
            self.cause = self.cause or f"cannot collect {test}: {message}"

    def parse(self, capture: Capture) -> object:
        if capture.complete and (cause := self.shortfall()):
            self.unrecognized(cause)
        return {
            "Verdict": self.verdict(capture),
            "Collected": capture.exact(self.collected),
            **{name: capture.exact(count) for name, count in self.counts.items()},
            "NotRun": capture.exact(self.not_run),
            "Complete": capture.complete,
            "Items": self.failures,
        }

    def shortfall(self) -> str:
        if self.cause:
            return self.cause
        if self.status is None:
            return f"pytest ended in {self.running}" if self.running else "pytest did not finish"
        return "" if self.status in self.success_codes else f"pytest ended with code {self.status}"

    def verdict(self, capture: Capture) -> str:
        if not capture.complete:
            return "Incomplete"
        if self.failures.total or {self.status, capture.exit_code} - {None, OK, NO_TESTS}:
            return "Failed"
        if not self.collected and not self.counts["Skipped"]:
            return "NoTests"
        ran = self.counts["Passed"] + self.counts["XFailed"] + self.counts["XPassed"]
        return "Passed" if ran and not self.not_run else "NotRun"

    def summarize(self, data: Any) -> str:
        verdict = data["Verdict"]
        counts = {**self.counts, "not run": data["NotRun"]}
        words = ", ".join(f"{n:,} {name.lower()}" for name, n in counts.items() if n)
        words = re.sub(r"(?<![\d,])1 errors", "1 error", words)
        if verdict == "Incomplete":
            cause = self.shortfall().partition("\n")[0]
            words = "; ".join(filter(None, [words and f"{words} so far", cause])) or "no result"
        elif verdict == "NoTests":
            words = "no test was found or selected"
        elif self.not_run and not any(self.counts.values()):
            words = f"{self.collected:,} collected, none run"
        if verdict == "Failed" and not self.failures.total:
            words = f"no test failed, but pytest failed the run; {words or 'none ran'}"
        return f"{verdict}: {words.removesuffix('.')}."
