"""A sweep as one page that needs no network and no install.

Invariants: the page holds every envelope that the engine computed, and only picks among them; and
outside text reaches it as JSON or escaped, under a policy that lets no other script run.
"""

import base64
import hashlib
import html
from importlib.resources import files
from string import Template
from typing import Any

import orjson

from engine.envelope.pin import Pin
from engine.envelope.sweep import Sweep
from engine.result.result import Result, output_bytes
from workbench.reports import sweep_report
from workbench.reports.outline import Outliner
from workbench.reports.shared_pieces import SharedPieces
from workbench.wording import byte_size, visible


def html_report(result: Result, pin: Pin, title: str) -> str:
    sweep = Sweep(result, pin)
    raw = output_bytes(result)
    data = {
        "budget": pin.budget,
        "highest": sweep.format.budget.highest,
        "answerBudget": sweep.answer_budget,
        "rawBytes": raw,
        "questions": sweep_report.QUESTIONS,
        **_stages(sweep),
    }
    style, script = _asset("report.css"), _asset("report.js")
    return Template(_asset("report.html")).substitute(
        title=html.escape(sweep_report.safe_title(result, title)),
        format=pin.format,
        conclusion=sweep_report.conclusion(sweep),
        raw_size="not recorded" if raw is None else byte_size(raw),
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        style=style,
        script=script,
        # Only "<" can end a script element or open a comment in it.
        data=orjson.dumps(data).decode().replace("<", "\\u003c"),
    )


def _stages(sweep: Sweep) -> dict[str, Any]:
    lines: SharedPieces[tuple[int, str, str]] = SharedPieces()
    text: SharedPieces[str] = SharedPieces()
    words: SharedPieces[tuple[bool | None, str]] = SharedPieces()
    outliner = Outliner()
    stages = []
    for stage in map(sweep.at, reversed(sweep.budgets)):
        envelope, verdict = stage.envelope, stage.verdict
        answers = [(answer.good, visible(answer.words)) for answer in verdict[:3]]
        stages.append(
            {
                "budget": stage.budget,
                "bytes": len(envelope.text),
                "lines": lines.add([line[:3] for line in outliner.outline(envelope)]),
                "text": text.add(envelope.text.decode().split(",")),
                "words": words.add([*answers, (None, verdict.next_step)]),
            }
        )
    shared = {"lines": lines.pieces, "text": text.pieces, "words": words.pieces}
    return {"stages": stages[::-1], "shared": shared}


def _asset(name: str) -> str:
    return (files("workbench.reports") / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
