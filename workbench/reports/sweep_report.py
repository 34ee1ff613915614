"""A sweep as text, and the sentences that its Markdown and HTML forms share with it."""

from engine.envelope.contents import omitted_path
from engine.envelope.sweep import Stage, Sweep
from engine.envelope.verdict import Judgement, verdict_of
from engine.result.result import Result, output_bytes
from workbench.reports.outline import describe_loss
from workbench.reports.reported_run import ReportedRun
from workbench.wording import byte_size, counted, visible

QUESTIONS = (
    "Was the output fully analysed?",
    "Does the data answer the request?",
    "Did the answer survive the budget?",
)
COLUMNS = ("Budget", "Used", "Answer", "What the budget took")

_MOST_LOSSES = 4


def text_report(run: ReportedRun, sweep: Sweep) -> str:
    rows = [COLUMNS, *((*cells(sweep, stage), _went(stage)) for stage in sweep)]
    budgets, used, answers = (max(len(row[column]) for row in rows) for column in range(3))
    table = [f"{a:>{budgets}}  {b:>{used}}  {c:<{answers}}  {d}" for a, b, c, d in rows]
    verdict = verdict_of(sweep.at(sweep.format.budget.highest).envelope)
    lines = [
        f"{run.title}: {overview(run.result, sweep)}",
        f"{marked(verdict.analysis)}  {marked(verdict.answer)}",
        "",
        *table,
        "",
        conclusion(sweep),
    ]
    return "\n".join(lines) + "\n"


def overview(result: Result, sweep: Sweep) -> str:
    size = output_bytes(result)
    source = "" if size is None else f" from {byte_size(size)} of raw output"
    return f"{counted(len(sweep), f'{sweep.format.name} envelope')}{source}."


def conclusion(sweep: Sweep) -> str:
    answer, whole = sweep.answer_budget, sweep.whole_budget
    if answer is None:
        return "No budget keeps the answer. Put long lists in a Preview, or map the data smaller."
    kept = f"The smallest budget that keeps the answer is {answer:,} bytes."
    if not sweep.has_data:
        kept = "There is no data for a budget to drop."
    if whole is None:
        return f"{kept} Even the largest cuts something."
    if whole == sweep.budgets[0]:
        return f"{kept} No budget cuts anything."
    return f"{kept} From {whole:,}, the budget cuts nothing."


def mark(answer: Judgement) -> str:
    return {True: "✔", False: "✘", None: "▲"}[answer.good]


def marked(answer: Judgement) -> str:
    return f"{mark(answer)} {visible(answer.words)}"


def cells(sweep: Sweep, stage: Stage) -> tuple[str, str, str]:
    """A stage's row, under the first three of COLUMNS."""
    answer = "dropped" if not stage.keeps_answer else "kept" if sweep.has_data else "none"
    return f"{stage.budget:,}", f"{len(stage.envelope.text):,}", answer


def losses(stage: Stage) -> tuple[list[tuple[str, str]], str]:
    """Where the budget cut and how much, then words for any places too many to list."""
    cuts = stage.budget_cuts
    listed = [(visible(omitted_path(cut.path)), describe_loss(cut)) for cut in cuts[:_MOST_LOSSES]]
    more = len(cuts) - len(listed)
    return listed, f"; and {counted(more, 'more place')}" if more else ""


def _went(stage: Stage) -> str:
    listed, more = losses(stage)
    return "; ".join(f"{where}: {amount}" for where, amount in listed) + more or "nothing"
