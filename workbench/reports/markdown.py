"""A sweep as Markdown, to paste into a pull request.

Invariants: outside text stands only in code spans and fences, where it can neither format nor
mention anyone; and the whole stays within the length of a GitHub comment.
"""

import re

from engine.envelope.pin import Pin
from engine.envelope.sweep import Stage, Sweep
from engine.envelope.verdict import verdict_of
from engine.result.clipping import shorten
from workbench.reports import sweep_report
from workbench.reports.omissions import in_plain_words, omissions
from workbench.reports.outline import outline
from workbench.reports.reported_run import INTRODUCTION, ReportedRun
from workbench.wording import byte_size, code_span, visible

_MOST_ROWS = 50
_MOST_OMISSIONS = 20
_ENVELOPE_CHARACTERS = 20_000
_TITLE_CHARACTERS = 200


def markdown_report(run: ReportedRun, pin: Pin) -> str:
    sweep = Sweep(run.result, pin)
    stage = sweep.at(pin.budget)
    verdict = verdict_of(stage.envelope, _quoted)
    answers = zip(sweep_report.QUESTIONS, verdict[:3], strict=True)
    commands = [_fenced("console", "\n".join(f"$ {each}" for each in run.commands))]
    blocks = [
        f"### {code_span(shorten(run.title, _TITLE_CHARACTERS))}",
        INTRODUCTION,
        *commands * bool(run.commands),
        f"The run {run.ending}, and the companion {code_span(run.companion)} read it.",
        "#### What the agent is told",
        f"At a budget of {pin.budget:,} bytes, {byte_size(len(stage.envelope.text))} are sent:",
        "\n".join(f"- {q} {sweep_report.mark(answer)} {answer.words}" for q, answer in answers),
        verdict.next_step,
        *_left_out(stage),
        "<details><summary>The envelope. Lines marked - or # are cuts, and not sent.</summary>",
        _envelope(stage),
        "</details>",
        "#### At other budgets",
        f"{sweep_report.overview(run.result, sweep)} **{sweep_report.conclusion(sweep)}**",
        *_table(sweep, stage),
    ]
    return "\n\n".join(blocks) + "\n"


def _quoted(text: str) -> str:
    return code_span(visible(text))


def _left_out(stage: Stage) -> list[str]:
    found = omissions(stage.envelope, _quoted)
    rows = [
        f"- {each.where}: {each.what}, {each.why}." if each.key else f"- {each.why}"
        for each in found[:_MOST_OMISSIONS]
    ]
    if (more := len(found) - _MOST_OMISSIONS) > 0:
        rows.append(f"- And {more:,} more, which the HTML report lists.")
    return ["Left out:", "\n".join(rows)] if rows else []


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
        f"{signs.get(line.kind, '  ')}{'  ' * line.depth}{in_plain_words(line, stage.envelope)}"
        for line in outline(stage.envelope)
    ]
    text = "\n".join(lines)
    if len(text) > _ENVELOPE_CHARACTERS:
        text = text[:_ENVELOPE_CHARACTERS].rpartition("\n")[0]
        left = len(lines) - len(text.split("\n"))
        text += f"\n# The last {left:,} lines are too long for a comment: see the HTML report."
    return _fenced("diff", text)


def _fenced(language: str, text: str) -> str:
    """The fence is longer than any run of backticks in `text`, which therefore cannot end it."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
