"""What every budget does to one run: as text, as JSON, and as Markdown for a pull request.

Invariants of the Markdown: outside text stands only in code spans and fences, where it can neither
format nor mention anyone; and the whole stays within the length of a GitHub comment.
"""

import math
import os
import re
import shlex
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from engine.answer.answer import answered
from engine.answer.call import Call
from engine.envelope.cuts import Cut, dotted, omitted_path
from engine.envelope.formats import ANSWER, Pin
from engine.envelope.sweep import Stage, Sweep
from engine.envelope.verdict import Judgement, Verdict, verdict_of
from engine.fixtures.saving import replayable_result
from engine.recording.observing import Reading, observe
from engine.recording.recording import RecordedRun
from engine.redaction.arguments import redacted_arguments
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.clipping import counted, shorten
from engine.result.result import Result, output_bytes
from workbench.reports.outline import Outliner, describe_loss, lost_errors, omissions, why_cut
from workbench.wording import at_most, byte_size, code_span, in_columns, visible

INTRODUCTION = (
    "An AI coding agent has little room for a command's output. So a small reader, called a "
    "companion, tells it the gist in an envelope that fits a budget of bytes. This report shows "
    "what the agent is told about one recorded run, and what is left out."
)
QUESTIONS = (
    "Was the output fully analysed?",
    "Does the data answer the request?",
    "Did the answer survive the budget?",
)

_COLUMNS = ("Budget", "Used", "Answer", "What the budget took")
_MOST_COMMANDS, _MOST_LOSSES, _MOST_ABSENT, _MOST_ROWS, _MOST_OMISSIONS = 8, 4, 3, 50, 20
_MOST_ANSWERS, _ROUND = 1500, (100, 512)  # past so many, only those of round budgets are shown
# In characters:
_COMMAND, _TITLE, _ENVELOPE = 600, 200, 20_000
_ADDED_WORDS = 120  # past this, what a companion adds to its command would bury the user's words

Quote = Callable[[str], str]  # makes words that come from the run safe to show


class Report:
    """A result at every budget, and what each form of the report says of it.

    `title`, `commands` and `readers` are redacted and safe to show. `run_id` and `notices` are
    those of a kept run.
    """

    def __init__(
        self,
        result: Result,
        pin: Pin,
        title: str,
        commands: Iterable[Sequence[str]] = (),
        run_id: str | None = None,
        notices: Sequence[str] = (),
    ) -> None:
        self.result, self.pin = result, pin
        self.sweep = Sweep(result, pin, run_id, notices)
        self.stage = self.sweep.at(pin.budget)
        self.largest = self.sweep.at(self.sweep.budgets[-1])
        secrets = result.provenance.secrets | environment_secrets(os.environ)

        def safe(text: str) -> str:
            return visible(Redactor(secrets).clean(text))

        typed = (_typed(redacted_arguments(words, secrets)) for words in commands if words)
        lines = [shorten(safe(line), _COMMAND) for line in typed]
        self.commands = at_most(lines, _MOST_COMMANDS, "# and {:,} more")
        answer = result.provenance.answer
        names = [each.name for each in answer.readers] if answer else []
        self.readers = [safe(name) for name in dict.fromkeys(names or [result.command])]
        self.title, self._failure = safe(title), safe(answer.failure if answer else "")

    @classmethod
    def replaying(
        cls,
        run: RecordedRun,
        pin: Pin,
        title: str,
        run_id: str | None = None,
        notices: Sequence[str] = (),
    ) -> "Report":
        """Raises FixtureError if the run cannot be replayed."""
        if typed := Call.read(run.call).command:
            return cls(replayable_result(run, [pin]), pin, title, [typed], run_id, notices)
        _, result, readings = observe(run)
        commands = [_command_of(reading, run) for reading in readings]
        result = answered(run, result) if pin.format == ANSWER else result
        return cls(result, pin, title, commands, run_id, notices)

    def account(self, quote: Quote) -> str:
        """How the run ended, and who read it."""
        ending = "ran as a task" if self.result.provenance.task else "has no exit code"
        if self.result.exit_code is not None:
            ending = f"exited with code {self.result.exit_code}"
        noun = "companions" if len(self.readers) > 1 else "companion"
        readers = ", ".join(map(quote, self.readers))
        failure = f" {quote(self._failure)}" if self._failure else ""
        return f"The run {ending}, and the {noun} {readers} read it.{failure}"

    def overview(self) -> str:
        size = output_bytes(self.result)
        noun = ANSWER if self.pin.format == ANSWER else f"{self.pin.format} envelope"
        source = "" if size is None else f" from {byte_size(size)} of raw output"
        return f"{counted(len(self.sweep), noun)}{source}."

    @cached_property
    def safe_budget(self) -> int | None:
        """The smallest that keeps the answer and every error in it. None if there is none."""
        return self.sweep.smallest(lambda stage: stage.keeps_answer and not _errors_lost(stage))

    @cached_property
    def budgets(self) -> list[int]:
        """Those of the stages to show. A long listing gives too many answers to work out all."""
        every = self.sweep.budgets
        if self.pin.format != ANSWER or len(every) <= _MOST_ANSWERS:
            return every
        round_ones = [budget for step in _ROUND for budget in range(0, every[-1], step)]
        wanted = [*self.landmarks, *(budget for budget in round_ones if budget >= every[0])]
        return sorted({every[bisect_right(every, budget) - 1] for budget in wanted})

    @property
    def landmarks(self) -> set[int]:
        shown = self.sweep.budgets[0], self.stage.budget, self.largest.budget
        return {*shown, *filter(None, (self.sweep.answer_budget, self.safe_budget))}

    def conclusion(self, quote: Quote = visible) -> str:
        sweep, safe, whole = self.sweep, self.safe_budget, self.sweep.whole_budget
        if sweep.answer_budget is None:
            advice = "Put long lists in a Preview, or map the data smaller."
            return f"No budget keeps the answer. {advice}"
        if sweep.at(sweep.budgets[0]).envelope.is_whole_output:
            return "The output is so short that every budget gives all of it."
        said = [f"The smallest budget that keeps the answer is {sweep.answer_budget:,} bytes."]
        if not sweep.has_data:
            said = ["There is no data for a budget to drop."]
        elif safe is None:
            said = ["Every budget loses errors."]
        elif safe != sweep.answer_budget:
            said = [f"Under {safe:,} bytes, errors are lost."]
        if whole is None:
            said.append("Even the largest cuts something.")
        elif whole == sweep.budgets[0]:
            said.append("No budget cuts anything.")
        elif whole != self.largest.budget or not self.largest.envelope.is_whole_output:
            said.append(f"From {whole:,}, the budget cuts nothing.")
        if self.largest.envelope.is_whole_output:
            said.append(f"From {self.largest.budget:,}, the agent gets the whole output.")
        for cut in [cut for cut in _other_cuts(self.largest) if cut.unit == "item"][:_MOST_ABSENT]:
            absent = f"{counted(cut.amount, 'item')} of {quote(omitted_path(cut.path))}"
            why = why_cut(cut, self.largest.envelope)
            said.append(f"Absent at every budget: {absent}.")
            if why not in said:
                said.append(why)
        return " ".join(said)


def verdict_at(stage: Stage, quote: Quote = visible) -> Verdict:
    """To lose an error is to lose some of the answer, and not only an example."""
    verdict = verdict_of(stage.envelope, quote)
    if not (lost := _errors_lost(stage)):
        return verdict
    words = f"{counted(lost, 'error')} lost. {verdict.budget.words}"
    return verdict._replace(budget=Judgement(False, words))


def as_text(report: Report) -> bytes:
    """An answer is for reading, so it follows the table, as the agent gets it."""
    rows = [_COLUMNS, *(_row(report, budget, visible) for budget in report.budgets)]
    table = [*in_columns(rows, ">><<"), *_sample_of(report, report.budgets)]
    analysis, answer, *_ = verdict_at(report.largest)
    heading = [f"{report.title}: {report.overview()}", f"{_marked(analysis)}  {_marked(answer)}"]
    text = "\n".join([*heading, "", *table, "", report.conclusion(), ""])
    if report.pin.format != ANSWER:
        return text.encode()
    text += f"\n{report.account(str)}\nAt {report.pin.budget:,} bytes, the agent is told:\n\n"
    return text.encode() + report.stage.envelope.printed


def as_data(report: Report) -> dict[str, Any]:
    def entries(cuts: list[Cut]) -> list[dict[str, Any]]:
        return [
            {"path": dotted(cut.path), "unit": cut.unit, "amount": cut.amount, "bytes": cut.size}
            for cut in cuts
        ]

    return {
        "format": report.pin.format,
        "output_bytes": output_bytes(report.result),
        "answer_budget": report.sweep.answer_budget,
        "whole_budget": report.sweep.whole_budget,
        "absent": entries(_other_cuts(report.largest)),
        "budget": report.pin.budget,
        "printed": report.stage.envelope.printed.decode("utf-8", "backslashreplace"),
        "stage_count": len(report.sweep),
        "stages": [
            {
                "budget": stage.budget,
                "up_to": stage.up_to,
                "bytes": stage.size,
                "keeps_answer": stage.keeps_answer,
                "errors_lost": _errors_lost(stage),
                "cuts": entries(stage.budget_cuts),
            }
            for stage in map(report.sweep.at, report.budgets)
        ],
    }


def as_markdown(report: Report) -> str:
    stage = report.stage
    verdict = verdict_at(stage, code_span)
    answers = zip(QUESTIONS, verdict[:3], strict=True)
    commands = _fenced("console", [f"$ {each}" for each in report.commands])
    blocks = [
        f"### {code_span(shorten(report.title, _TITLE))}",
        INTRODUCTION,
        commands if report.commands else "",
        report.account(code_span),
        "#### What the agent is told",
        f"At a budget of {report.pin.budget:,} bytes, {byte_size(stage.size)} are sent:",
        _exact(stage) if report.pin.format == ANSWER else "",
        "\n".join(f"- {question} {_marked(answer)}" for question, answer in answers),
        verdict.next_step,
        *_left_out(stage),
        "#### At other budgets",
        f"{report.overview()} **{report.conclusion(code_span)}**",
        *_table(report),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _command_of(reading: Reading, run: RecordedRun) -> Sequence[str]:
    """From the tool's name on. If the companion adds much, it is the tool and the user's words."""
    argv, own = reading.invocation.argv, reading.reducer.companion.command
    named = reading.invocation.options.program or own
    argv = argv[argv.index(named[0]) :] if named and named[0] in argv else argv
    args = reading.recording.args if reading.recording.step else run.request.args
    if not named or len("".join(argv)) - len("".join(args)) <= _ADDED_WORDS:
        return argv
    subcommands = (word for word in map(os.fspath, own[1:]) if not word.startswith("--"))
    program = reading.invocation.options.program or argv[:1]
    return [*dict.fromkeys([*program, *subcommands]), *args]


def _typed(words: Sequence[str]) -> str:
    """Without the paths of the machine that replays, which mean nothing to a reviewer."""
    program = os.path.basename(words[0]) if os.path.isabs(words[0]) else words[0]
    # shlex would quote every word that is not ASCII.
    quoted = (w if re.fullmatch(r"[\w./-]+", w) else shlex.quote(w) for w in (program, *words[1:]))
    return " ".join(quoted).replace(os.path.expanduser("~") + "/", "~/")


def _errors_lost(stage: Stage) -> int:
    return sum(len(lost_errors(cut)) for cut in stage.budget_cuts)


def _other_cuts(stage: Stage) -> list[Cut]:
    return [cut for cut in stage.envelope.cuts if cut.reason != codes.OUTPUT_BUDGET]


def _marked(answer: Judgement) -> str:
    mark = {True: "✔", False: "✘", None: "▲"}[answer.good]
    return f"{mark} {answer.words}"


def _sample_of(report: Report, listed: list[int]) -> list[str]:
    if len(listed) == len(report.sweep):
        return []
    advice = "`workbench replay --budget N` gives any other"
    if len(report.budgets) == len(report.sweep):
        advice = "`workbench sweep` lists them all"
    return [f"These are {len(listed):,} of {len(report.sweep):,}: {advice}."]


def _row(report: Report, budget: int, quote: Quote) -> tuple[str, str, str, str]:
    stage = report.sweep.at(budget)
    answer = "dropped" if not stage.keeps_answer else "kept" if report.sweep.has_data else "none"
    if lost := _errors_lost(stage):
        answer = f"{counted(lost, 'error')} lost"
    elif stage.envelope.is_whole_output:
        answer = "whole output"
    cuts = stage.budget_cuts
    went = [f"{quote(omitted_path(c.path))}: {describe_loss(c)}" for c in cuts[:_MOST_LOSSES]]
    if more := len(cuts) - len(went):
        went.append(f"and {counted(more, 'more place')}")
    return f"{stage.budget:,}", f"{stage.size:,}", answer, "; ".join(went) or "nothing"


def _exact(stage: Stage) -> str:
    lines = stage.envelope.text.decode("utf-8", "backslashreplace").split("\n")
    return _fenced("text", ["\t".join(map(visible, line.split("\t"))) for line in lines])


def _left_out(stage: Stage) -> list[str]:
    """The list, and the envelope as a diff, in which what was cut shows in red."""
    envelope = stage.envelope
    lines = Outliner().in_place(envelope)
    found = omissions(envelope, lines, code_span)
    rows = [f"- {each.where}: {each.words}" if each.where else f"- {each.words}" for each in found]
    rows = at_most(rows, _MOST_OMISSIONS, "- And {:,} more, which the HTML report lists.")
    blocks = ["Left out:", "\n".join(rows)] if rows else []
    if envelope.format == ANSWER and not envelope.cuts:  # it stands above already
        return blocks
    diff = []
    for depth, text, kind, _, cut, *_ in lines:
        if cut and kind == "note":
            text = f"{describe_loss(cut)}. {why_cut(cut, envelope)}"
        sign = {"struck": "-", "note": "#"}.get(kind, " ")
        diff.append(f"{sign} {'  ' * depth}{text}")
    summary = "The envelope. Lines marked - or # are cuts, and not sent."
    return [*blocks, f"<details><summary>{summary}</summary>", _fenced("diff", diff), "</details>"]


def _table(report: Report) -> list[str]:
    budgets, chosen, landmarks = report.budgets, report.stage.budget, report.landmarks
    if len(budgets) > _MOST_ROWS:
        stride = math.ceil(len(budgets) / (_MOST_ROWS - len(landmarks)))
        budgets = sorted({*budgets[::stride], *landmarks})
    rows = [_COLUMNS, ("---:", "---:", "---", "---")]
    for budget in budgets:
        # A bar ends a cell even inside a code span, and parsers differ on how to escape it there.
        row = _row(report, budget, lambda text: code_span(text.replace("|", "¦")))
        rows.append((f"**{row[0]}**", *row[1:]) if budget == chosen else row)
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return [table, *_sample_of(report, budgets)]


def _fenced(language: str, lines: list[str]) -> str:
    """The fence is longer than any run of backticks in `lines`, which therefore cannot end it."""
    text = "\n".join(lines)
    if len(text) > _ENVELOPE:
        text = text[:_ENVELOPE].rpartition("\n")[0]
        left = len(lines) - len(text.split("\n"))
        text += f"\n# The last {left:,} lines are too long for a comment: see the HTML report."
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
