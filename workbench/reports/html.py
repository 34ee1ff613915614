"""A sweep as one page that needs no network and no install.

Invariants: the page holds every envelope that the engine computed, and only picks among them; and
outside text reaches it as JSON or escaped, under a policy that lets no other script run.
"""

import base64
import hashlib
import html
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from importlib.resources import files
from itertools import pairwise
from operator import sub
from string import Template
from typing import Any, Generic, TypeVar

import orjson

from engine.result.result import output_bytes
from workbench.reports.outline import OutlineLine, Outliner, describe_loss, group_of, omissions
from workbench.reports.sweep_report import INTRODUCTION, QUESTIONS, Report, verdict_at
from workbench.wording import byte_size

Piece = TypeVar("Piece", bound=Hashable)


def as_html(report: Report) -> str:
    sweep, raw = report.sweep, output_bytes(report.result)
    # The exact bytes are stored as pieces that envelopes share: lines, or what commas part.
    is_json = sweep.format.is_json
    separator = "," if is_json else "\n"
    data = {
        "budget": report.pin.budget,
        "highest": sweep.format.budget.highest,
        "safeBudget": report.safe_budget,
        "rawBytes": raw,
        "questions": QUESTIONS,
        "isJson": is_json,
        "separator": separator,
        **_stages(report, separator),
    }
    style, script = _asset("report.css"), _asset("report.js")
    return Template(_asset("report.html")).substitute(
        title=html.escape(report.title),
        introduction=INTRODUCTION,
        commands="".join(f"<code>{html.escape(command)}</code>" for command in report.commands),
        account=report.account(lambda text: f"<b>{html.escape(text)}</b>"),
        format=report.pin.format,
        conclusion=html.escape(report.conclusion()),
        raw_size="not recorded" if raw is None else byte_size(raw),
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        style=style,
        script=script,
        # Only "<" can end a script element or open a comment in it.
        data=orjson.dumps(data).decode().replace("<", "\\u003c"),
    )


def _stages(report: Report, separator: str) -> dict[str, Any]:
    """A stage is its budgets, its size, and runs of each shared list: see report.js."""
    shared: list[SharedPieces[Any]] = [SharedPieces() for _ in range(4)]
    groups: dict[str, int] = {}  # a number for each kind of cut links it to its lines
    outliner = Outliner()

    def drawn(line: OutlineLine) -> tuple[int | str, ...]:
        if line.cut is None:
            return line[:3]
        group = groups.setdefault(group_of(line.cut), len(groups))
        text = describe_loss(line.cut) if line.kind == "note" else line.text
        return line.depth, text, line.kind, group

    stages: list[list[Any]] = []
    for stage in map(report.sweep.at, reversed(report.budgets)):
        lines = outliner.in_place(stage.envelope)
        *judgements, next_step = verdict_at(stage)
        lists: list[list[Any]] = [
            list(map(drawn, lines)),
            stage.envelope.text.decode("utf-8", "backslashreplace").split(separator),
            [*map(tuple, judgements), next_step],
            [
                field
                for each in omissions(stage.envelope, lines)
                for field in (groups.get(each.group, each.mark), each.where, each.what, each.why)
            ],
        ]
        runs = (pieces.add(each) for pieces, each in zip(shared, lists, strict=True))
        stages.append([stage.budget, stage.up_to, stage.size, *runs])
    stages.reverse()
    # Neighbours have nearly the same runs, so the differences take far fewer digits.
    for later, earlier in pairwise(reversed(stages)):
        later[3:] = map(_differences, later[3:], earlier[3:])
    return {"stages": stages, "shared": [each.pieces for each in shared]}


def _differences(runs: list[int], earlier: list[int]) -> list[int]:
    return [*map(sub, runs, earlier), *runs[len(earlier) :]]


def _asset(name: str) -> str:
    return (files("workbench.reports") / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


class SharedPieces(Generic[Piece]):
    """Stores many sequences that are nearly alike, such as the lines of a thousand envelopes.

    Each is written as runs of one common list, so its size follows what differs, not its length.
    """

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        # Each distinct piece is given a character, so that str.find can search for a run.
        self._letters: dict[Piece, str] = {}
        self._spelled = ""

    def add(self, sequence: Sequence[Piece]) -> list[int]:
        """A start and a length in `pieces` for each run. Add the longest sequence first."""
        word = self._spell(sequence)
        if not self.pieces:
            self._append(sequence, word)
        runs: list[int] = []
        position = 0
        while position < len(word):
            start, length = self._longest_run(word[position:])
            if not length:
                start, length = len(self.pieces), 1
                self._append([sequence[position]], word[position])
            if runs and runs[-2] + runs[-1] == start:
                runs[-1] += length
            else:
                runs += start, length
            position += length
        return runs

    def _spell(self, sequence: Sequence[Piece]) -> str:
        letters = self._letters
        spelled = [letters.get(p) or letters.setdefault(p, chr(len(letters))) for p in sequence]
        return "".join(spelled)

    def _append(self, pieces: Sequence[Piece], word: str) -> None:
        self.pieces += pieces
        self._spelled += word

    def _longest_run(self, word: str) -> tuple[int, int]:
        if word[0] not in self._spelled:
            return 0, 0
        lengths = range(1, len(word) + 1)
        length = bisect_left(lengths, True, key=lambda each: word[:each] not in self._spelled)
        return self._spelled.find(word[:length]), length
