"""Compares a run's findings with those of the run before it.

A finding is known by a digest of what it says, less its line number, durations, addresses and
temporary paths. Invariant: one is called gone only if this run got as far as to have found it.
Any other that was not seen again is carried on, for the next run to be compared with.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from engine.answer.findings import Findings, Item, first_line_of
from engine.causes import likeness
from engine.result.limits import MOST_FINDINGS

LOG_LINES = ""  # the key of the error lines that no companion explains
# The key of the error lines that a test runner's findings stand for. They are not compared, but a
# runner that crashes leaves the same lines to `log`, and there they are neither new nor gone.
RETOLD = "retold"

_COMPARED = 200  # characters of a message
_NOT_ITS_NAME = ("Location", "Line", "Column", "Message", "Detail", "Alike")
_MARK = re.compile(r"([0-9a-f]{16}):(\d{1,18}):([0-9a-f]*)")


class Fingerprint(NamedTuple):
    """What is remembered of a finding."""

    digest: str
    line: int = 0  # tells which of several like findings is the new one
    file: str = ""  # a digest, if the finding is seen only when that file is built again


class Tally(NamedTuple):
    """The findings of one tool in one run."""

    marks: list[Fingerprint]
    are_all: bool = True
    got_as_far: bool = True  # the tool got through all of its work
    are_tests: bool = False
    run: int = 0  # tests; 0 if that is not known
    skipped: int = 0

    def passed_over(self, earlier: "Tally", missing: int) -> bool:
        """Whether so many fewer tests ran that the `missing` failures may be among those.

        A runner need not say that it bailed out, or was held to one test. Where just the failing
        tests have vanished, they were deleted.
        """
        fewer = earlier.run - self.run if self.run or self.skipped else 0
        return fewer > missing or (fewer == missing and self.skipped > earlier.skipped)


class Comparison(NamedTuple):
    new: dict[str, set[int]]  # by tool: positions among its marks
    gone: int
    as_before: int
    unseen: dict[str, list[Fingerprint]]  # neither seen again nor known to be gone
    is_exact: bool

    def in_words(self, run_id: str) -> str:
        """Empty if neither run has findings."""
        new, unseen = sum(map(len, self.new.values())), sum(map(len, self.unseen.values()))
        if not self.is_exact:
            return f"Since {run_id}: not compared, as a run has over {MOST_FINDINGS:,} findings."
        if not (new or self.gone or self.as_before or unseen):
            return ""
        counts = [f"{new:,} new", *[f"{self.gone:,} gone"] * bool(self.gone or not unseen)]
        doubt = f" {unseen:,} not seen, as this run may not have got as far." if unseen else ""
        return f"Since {run_id}: {', '.join(counts)}, {self.as_before:,} as before.{doubt}"


def digest(text: str) -> str:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def tally_of(findings: Findings, is_complete: bool) -> Tally:
    if not findings.are_all:
        return Tally([], are_all=False)
    marks = []
    for item, _, is_error in findings.each:
        path = item.get("Path")
        file = _file_digest(str(path)) if findings.is_incremental and path and not is_error else ""
        marks.append(Fingerprint(digest(_identity(item)), _line_of(item), file))
    got_as_far = is_complete and not findings.stopped_early
    counts = findings.tests_run, findings.tests_skipped
    return Tally(marks, True, got_as_far, findings.are_tests, *counts)


def tally_of_lines(lines: Iterable[str], are_all: bool, got_as_far: bool) -> Tally:
    return Tally([Fingerprint(digest(likeness(line))) for line in lines], are_all, got_as_far)


def not_retold(lines: Sequence[tuple[int, str]], retold: Tally) -> list[tuple[int, str]]:
    """Those of the numbered lines that no finding stood for."""
    known = {mark.digest for mark in retold.marks}
    return [line for line in lines if not known or digest(likeness(line[1])) not in known]


def without(tally: Tally, other: Tally) -> Tally:
    known = set(other.marks)
    return tally._replace(marks=[mark for mark in tally.marks if mark not in known])


def compare(
    before: Mapping[str, Tally], now: Mapping[str, Tally], succeeded: bool, printed: Iterable[str]
) -> Comparison:
    """`printed` is text in which this run names the files that it worked on."""
    if not all(tally.are_all for tally in (*before.values(), *now.values())):
        return Comparison({}, 0, 0, {}, is_exact=False)
    files = None
    # Tests come last: where they have begun to run, the steps before them have passed.
    passed_on = any(t.are_tests and t.got_as_far and key not in before for key, t in now.items())
    new, gone, as_before, unseen = {}, 0, 0, {}
    for key in dict.fromkeys([*now, *before]):
        earlier, tally = before.get(key, Tally([])), now.get(key)
        new[key], missing = _matched(earlier.marks, tally.marks if tally else [])
        as_before += len(earlier.marks) - len(missing)
        if tally is None:  # it was silent, or never started
            got_as_far = succeeded or (passed_on and not earlier.are_tests)
        elif key == LOG_LINES and not succeeded and tally.marks:
            # Only errors that are still there show that it did not fail at an earlier step.
            got_as_far = tally.got_as_far and len(missing) < len(earlier.marks)
        else:
            got_as_far = tally.got_as_far and not tally.passed_over(earlier, len(missing))
        if files is None and any(mark.file for mark in missing):
            files = set(map(_file_digest, re.findall(r"[\w+-]+\.\w", " ".join(printed))))
        unseen[key] = [
            m for m in missing if not got_as_far or (m.file and m.file not in (files or ()))
        ]
        gone += len(missing) - len(unseen[key])
    return Comparison(new, gone, as_before, unseen, is_exact=True)


def carried_on(
    before: Mapping[str, Tally], now: Mapping[str, Tally], unseen: Mapping[str, list[Fingerprint]]
) -> dict[str, Tally]:
    """What the next run is compared with."""
    tallies = dict(now)
    for key, marks in unseen.items():
        if marks:
            own = now.get(key) or before[key]._replace(marks=[])
            earlier = before[key]
            # A smaller suite that passes, and skips no more, is the whole suite from then on.
            if own.marks or own.skipped > earlier.skipped or not own.run:
                own = own._replace(run=earlier.run, skipped=earlier.skipped)
            tallies[key] = own._replace(marks=[*own.marks, *marks][:MOST_FINDINGS])
    return tallies


def stored(tallies: Mapping[str, Tally]) -> dict[str, Any]:
    """As JSON."""
    return {
        key: {
            "findings": " ".join([f"{what}:{line}:{file}" for what, line, file in tally.marks]),
            "all": tally.are_all,
            "tests": tally.are_tests,
        }
        | ({"run": tally.run, "skipped": tally.skipped} if tally.run and tally.marks else {})
        for key, tally in tallies.items()
        if tally.marks or tally.are_tests or not tally.are_all
    }


def read(fields: Mapping[str, Any]) -> dict[str, Tally]:
    """What `stored` gave. Anything else in it is passed over."""
    return {
        key: Tally(
            [Fingerprint(a, int(b), c) for a, b, c in _MARK.findall(str(entry.get("findings")))],
            are_all=entry.get("all") is not False,
            are_tests=entry.get("tests") is True,
            **{name: entry[name] for name in ("run", "skipped") if type(entry.get(name)) is int},
        )
        for key, entry in fields.items()
        if isinstance(entry, dict)
    }


def _identity(item: Item) -> str:
    if "Test" in item:  # its name, with whatever the companion adds to that, such as a package
        names = (str(value) for key, value in item.items() if key not in _NOT_ITS_NAME)
        name = re.sub(r"0x[0-9a-f]{6,}", "", " ".join(names))
    else:
        path = str(item.get("Path"))
        is_temporary = re.search(r"(?i)(^|[/\\])te?mp[/\\]|/var/folders/", path)
        place = re.split(r"[/\\]", path)[-1] if is_temporary else path
        name = f"{place} {item.get('Severity')} {item.get('Code')}"
    return f"{name}\n{likeness(first_line_of(item)[:_COMPARED])}"


def _line_of(item: Item) -> int:
    if type(line := item.get("Line")) is int:
        return line
    place = re.search(r":(\d{1,9})(?::\d+)?$", str(item.get("Location")))
    return int(place[1]) if place else 0


@lru_cache(maxsize=4096)
def _file_digest(path: str) -> str:
    """Of its stem, which the names of its object file and of its source share."""
    return digest(re.split(r"[/\\]", path)[-1].partition(".")[0])[:8]


def _matched(
    before: Sequence[Fingerprint], now: Sequence[Fingerprint]
) -> tuple[set[int], list[Fingerprint]]:
    """The positions of the marks that are new, and the marks that are missing."""
    if not before:
        return set(range(len(now))), []
    earlier: dict[str, list[Fingerprint]] = defaultdict(list)
    for mark in before:
        earlier[mark.digest].append(mark)
    positions: dict[str, list[int]] = defaultdict(list)
    for position, mark in enumerate(now):
        positions[mark.digest].append(position)
    new: set[int] = set()
    for key, places in positions.items():
        alike = earlier[key]
        if len(places) > len(alike):
            added = _added([mark.line for mark in alike], [now[at].line for at in places])
            new.update(places[index] for index in added)
        del alike[: len(places)]
    return new, [mark for alike in earlier.values() for mark in alike]


def _added(before: Collection[int], now: Sequence[int]) -> Iterator[int]:
    """The likeliest of these line numbers to be new: an edit moves only the lines below it."""
    known = set(before)
    likeliest = sorted(range(len(now)), key=lambda at: (now[at] in known, -at * (now[at] in known)))
    return iter(likeliest[: len(now) - len(before)])
