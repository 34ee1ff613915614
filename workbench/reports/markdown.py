"""A sweep as Markdown, to paste into a pull request.

Invariants: outside text stands only in code spans and fences, where it can neither format nor
mention anyone; and the whole stays within the length of a GitHub comment.
"""

import re

from engine.envelope.pin import Pin
from engine.envelope.sweep import Stage, Sweep
from engine.envelope.verdict import Judgement
from engine.result.result import Result
from workbench.reports import sweep_report
from workbench.reports.outline import outline
from workbench.wording import byte_size, code_span, shorten, visible

_MOST_ROWS = 50
_ENVELOPE_CHARACTERS = 20_000
_TITLE_CHARACTERS = 200


def markdown_report(result: Result, pin: Pin, title: str) -> str:
    sweep = Sweep(result, pin)
    stage = sweep.at(pin.budget)
    verdict = stage.verdict
    answers = zip(sweep_report.QUESTIONS, verdict[:3], strict=True)
    blocks = [
        f"### {code_span(shorten(sweep_report.safe_title(result, title), _TITLE_CHARACTERS))}",
        f"{sweep_report.overview(result, sweep)} **{sweep_report.conclusion(sweep)}**",
        f"At a budget of {pin.budget:,} bytes, {byte_size(len(stage.envelope.text))} are sent:",
        "\n".join(f"- {question} {_answer(answer)}" for question, answer in answers),
        verdict.next_step,
        *_table(sweep, stage),
        f"<details><summary>The envelope at {pin.budget:,} bytes</summary>",
        _envelope(stage),
        "</details>",
    ]
    return "\n\n".join(blocks) + "\n"


def _answer(answer: Judgement) -> str:
    words, _, error_code = visible(answer.words).partition(": ")
    return f"{sweep_report.mark(answer)} {words}" + (
        f": {code_span(error_code)}" if error_code else ""
    )


def _table(sweep: Sweep, chosen: Stage) -> list[str]:
    budgets = sweep.budgets
    if len(budgets) > _MOST_ROWS:
        landmarks = {chosen.budget, sweep.answer_budget or budgets[0], budgets[-1]}
        stride = -(-len(budgets) // (_MOST_ROWS - len(landmarks)))
        budgets = sorted({*budgets[::stride], *landmarks})
    rows = [sweep_report.COLUMNS, ("---:", "---:", "---", "---")]
    rows += [_row(sweep, sweep.at(budget), budget == chosen.budget) for budget in budgets]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if len(budgets) == len(sweep):
        return [table]
    return [table, f"These are {len(budgets)} of {len(sweep):,}: `workbench sweep` lists them all."]


def _row(sweep: Sweep, stage: Stage, chosen: bool) -> tuple[str, str, str, str]:
    budget, used, answer = sweep_report.cells(sweep, stage)
    listed, more = sweep_report.losses(stage)
    # A bar ends a cell even inside a code span, and parsers differ on how to escape it there.
    went = "; ".join(f"{code_span(where.replace('|', '¦'))}: {amount}" for where, amount in listed)
    return f"**{budget}**" if chosen else budget, used, answer, went + more or "nothing"


def _envelope(stage: Stage) -> str:
    """As a diff, so that what was cut shows in red."""
    signs = {"struck": "- ", "note": "# "}
    lines = [
        f"{signs.get(line.kind, '  ')}{'  ' * line.depth}{line.text}"
        for line in outline(stage.envelope)
    ]
    text = "\n".join(lines)
    if len(text) > _ENVELOPE_CHARACTERS:
        text = text[:_ENVELOPE_CHARACTERS].rpartition("\n")[0]
        left = len(lines) - len(text.split("\n"))
        text += f"\n# The last {left:,} lines are too long for a comment: see the HTML report."
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}diff\n{text}\n{fence}"
