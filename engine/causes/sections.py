"""Finds the lines that belong to each failed test or error, and which of these repeat another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from engine.causes import likeness, signs
from engine.causes.candidate import Candidate, neighbours, remarks_under

_LONGEST = 150  # lines
_LONGEST_REPORT = 30
_FEW = 4  # so few of a kind are each whole, if they differ
_FEWEST_OPTIONS = 5
_LONGEST_OPTION = 8  # lines


class LogSection(NamedTuple):
    title: Candidate  # a test's name, or an error outside any test
    body: list[Candidate]

    @property
    def said(self) -> list[Candidate]:
        """The body, less its blank lines and rules."""
        return [line for line in self.body if any(map(str.isalnum, line.text))]

    @property
    def report(self) -> list[Candidate]:
        """What says what went wrong: the start of the body, less frames, and its errors."""
        said = [line for line in self.said if not line.omitted and line.sign != signs.NOISE]
        said = [line for line in said if not signs.is_frame(line.text)]
        return [
            line for at, line in enumerate(said) if at < _LONGEST_REPORT or line.role == "error"
        ]


class Kind(NamedTuple):
    whole: list[LogSection]  # the first, and those that say something new
    repeats: list[LogSection]


def group_by_kind(lines: list[Candidate], tests: list[LogSection]) -> list[Kind]:
    """The failed tests, and the errors outside them. The lines must have their roles.

    The last kind has only repeats: bare names of tests whose reports stand elsewhere.
    """
    inside = {line.number for test in tests for line in (test.title, *test.body)}
    errors = (
        LogSection(line, remarks_under(lines, index))
        for index, line in enumerate(lines)
        if line.role == "error" and line.number not in inside and not line.omitted
    )
    groups = defaultdict(list)
    reported = {word for test in tests if test.said for word in name_in(test.title)}
    recaps = Kind([], [])
    for section in sorted([*tests, *errors], key=lambda section: section.title.number):
        is_bare = section.title.number in inside and not section.said
        if is_bare and reported and name_in(section.title) <= reported:
            recaps.repeats.append(section)
        else:
            groups[section.title.kind].append(section)
    return [*map(_parted, groups.values()), recaps]


def name_in(line: Candidate) -> set[str]:
    """The words of a line, less those that only say that a test failed."""
    return set(re.findall(r"\w+", likeness(line.text))) - {"FAIL", "FAILED", "ERROR", "test"}


def _parted(sections: list[LogSection]) -> Kind:
    kind = Kind(sections[:1], [])
    for section in sections[1:]:
        is_new = any(_is_a_new_reason(line) for line in section.body) or (
            len(sections) <= _FEW and _reason_in(section) not in map(_reason_in, kind.whole)
        )
        (kind.whole if is_new else kind.repeats).append(section)
    return kind


def _is_a_new_reason(line: Candidate) -> bool:
    return line.role == "error" and not line.is_repeat and not signs.is_title(line.text)


def _reason_in(section: LogSection) -> list[str]:
    return [likeness(line.text) for line in section.report or [section.title]]


def failed_tests(lines: list[Candidate]) -> list[LogSection]:
    """In order. A line is in at most one. A title in a list of results has no body."""
    titles = {at for at, line in enumerate(lines) if _names_a_failed_test(line)}
    titles |= {at for at, has_passed in _announced_tests(lines) if not has_passed}
    numbers = {lines[at].number for at in titles}
    tests: list[LogSection] = []
    for at in sorted(titles):
        body = list(_body(lines, at, numbers))
        result = signs.result_of_a_test(lines[at].text)
        if result and tests and result[0] == signs.announced_test(tests[-1].title.text):
            tests[-1].body.extend([lines[at], *body])
        else:
            tests.append(LogSection(lines[at], body))
    return tests


def output_of_passing_tests(lines: list[Candidate]) -> Iterator[Candidate]:
    """What stands between `=== RUN name`, or its like, and the news that this test passed."""
    for at, has_passed in _announced_tests(lines):
        for line in neighbours(lines, at, 1, _LONGEST) if has_passed else ():
            if signs.announced_test(line.text) or signs.has_passed(line.text):
                break
            yield line


def help_on_options(lines: list[Candidate]) -> Iterator[Candidate]:
    """The list that a tool prints when it is called wrongly, less any real diagnostic in it."""
    lists: list[list[int]] = []
    for at in (at for at, line in enumerate(lines) if signs.names_an_option(line.text)):
        if not lists or lines[at].number - lines[lists[-1][-1]].number > _LONGEST_OPTION:
            lists.append([])
        lists[-1].append(at)
    for options in lists:
        for line in lines[options[0] : options[-1] + 1] if len(options) >= _FEWEST_OPTIONS else ():
            text = signs.untagged(line.text).lstrip()
            if signs.sign_of(text) not in signs.ERRORS and not signs.starts_with_severity(text):
                yield line


def _names_a_failed_test(line: Candidate) -> bool:
    return line.sign == signs.ERROR and signs.names_a_test(line.text)


def _announced_tests(lines: list[Candidate]) -> Iterator[tuple[int, bool]]:
    """The index of each line that announces a test whose result is known, and whether it passed."""
    results: dict[str, bool] = {}
    for index in reversed(range(len(lines))):
        if result := signs.result_of_a_test(text := lines[index].text):
            results[result[0]] = result[1]
        elif results and (name := signs.announced_test(text)) in results:
            yield index, results[name]


def _body(lines: list[Candidate], at: int, titles: set[int]) -> Iterator[Candidate]:
    """What is indented under a title. Under a heading, also what is not."""
    title = lines[at]
    is_nested = None  # known from the first line that is not blank
    for line in neighbours(lines, at, 1, _LONGEST):
        if line.number in titles:
            return
        if not line.is_blank:
            if is_nested is None:
                is_nested = line.indent > title.indent or not signs.is_heading(title.text)
            if line.indent <= title.indent and (is_nested or _ends_a_report(line)):
                return
        yield line


def _ends_a_report(line: Candidate) -> bool:
    is_about_the_run = line.sign == signs.CLOSING or signs.gives_totals(line.text)
    return is_about_the_run or signs.has_passed(line.text) or signs.is_banner(line.text)
