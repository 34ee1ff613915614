"""A sweep as one page that needs no network and no install.

Invariants: the page holds every envelope that the engine computed, and only picks among them; and
outside text reaches it as JSON or escaped, under a policy that lets no other script run.
"""

import base64
import hashlib
import html
from importlib.resources import files
from itertools import pairwise
from operator import sub
from string import Template
from typing import Any

import orjson

from engine.envelope.json_formats import JsonFormat
from engine.envelope.pin import Pin
from engine.envelope.sweep import Sweep
from engine.envelope.verdict import verdict_of
from engine.result.result import output_bytes
from workbench.reports import sweep_report
from workbench.reports.omissions import group_of, omissions
from workbench.reports.outline import OutlineLine, Outliner, describe_loss
from workbench.reports.reported_run import INTRODUCTION, ReportedRun
from workbench.reports.shared_pieces import SharedPieces
from workbench.wording import byte_size, visible


def html_report(run: ReportedRun, pin: Pin) -> str:
    sweep = Sweep(run.result, pin)
    raw = output_bytes(run.result)
    # The exact bytes are stored as pieces that envelopes share: lines, or what commas part.
    is_json = isinstance(sweep.format, JsonFormat)
    separator = "," if is_json else "\n"
    data = {
        "budget": pin.budget,
        "highest": sweep.format.budget.highest,
        "answerBudget": sweep.answer_budget,
        "rawBytes": raw,
        "questions": sweep_report.QUESTIONS,
        "isJson": is_json,
        "separator": separator,
        **_stages(sweep, separator),
    }
    style, script = _asset("report.css"), _asset("report.js")
    return Template(_asset("report.html")).substitute(
        title=html.escape(run.title),
        introduction=INTRODUCTION,
        commands="".join(f"<code>{html.escape(command)}</code>" for command in run.commands),
        ending=run.ending,
        companion=html.escape(run.companion),
        format=pin.format,
        conclusion=sweep_report.conclusion(sweep),
        raw_size="not recorded" if raw is None else byte_size(raw),
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        style=style,
        script=script,
        # Only "<" can end a script element or open a comment in it.
        data=orjson.dumps(data).decode().replace("<", "\\u003c"),
    )


def _stages(sweep: Sweep, separator: str) -> dict[str, Any]:
    """A stage is its budget, its size, and runs of each shared list: see `stages` in report.js."""
    shared: list[SharedPieces[Any]] = [SharedPieces() for _ in range(4)]
    groups: dict[str, int] = {"": 0}  # a number for each kind of cut links it to its lines
    outliner = Outliner()

    def drawn(line: OutlineLine) -> tuple[int | str, ...]:
        if line.cut is None or line.kind != "note":
            return line[:3]
        group = groups.setdefault(group_of(line.cut), len(groups))
        return line.depth, describe_loss(line.cut), line.kind, group

    stages: list[list[Any]] = []
    for budget in reversed(sweep.budgets):
        envelope = sweep.at(budget).envelope
        *judgements, next_step = verdict_of(envelope, visible)
        lists: list[list[Any]] = [
            list(map(drawn, outliner.outline(envelope))),
            envelope.text.decode().split(separator),
            [*map(tuple, judgements), next_step],
            [field for each in omissions(envelope) for field in (groups[each.key], *each[1:])],
        ]
        runs = (pieces.add(each) for pieces, each in zip(shared, lists, strict=True))
        stages.append([budget, len(envelope.text), *runs])
    stages.reverse()
    # Neighbours have nearly the same runs, so the differences take far fewer digits.
    for stage, earlier in pairwise(reversed(stages)):
        stage[2:] = map(_differences, stage[2:], earlier[2:])
    return {"stages": stages, "shared": [each.pieces for each in shared]}


def _differences(runs: list[int], earlier: list[int]) -> list[int]:
    return [*map(sub, runs, earlier), *runs[len(earlier) :]]


def _asset(name: str) -> str:
    return (files("workbench.reports") / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
