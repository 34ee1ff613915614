"""`workbench sweep`: each budget at which a fixture's envelope changes, and what goes there."""

from pathlib import Path
from typing import Any

from engine.envelope.contents import dotted
from engine.envelope.sweep import Stage, Sweep
from engine.fixtures.fixture import load_fixture
from engine.fixtures.storage import replace_file
from engine.result.errors import InvalidRequest
from engine.result.result import Result, output_bytes
from workbench.cli.parser import Arguments, Parser, options_from, pin_from
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.reports.html import html_report
from workbench.reports.markdown import markdown_report
from workbench.reports.reported_run import ReportedRun
from workbench.reports.sweep_report import conclusion, text_report
from workbench.wording import byte_size, visible


def configure(parser: Parser) -> None:
    parser.replays()
    parser.add_argument("fixture", metavar="FIXTURE", help="its directory")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--markdown", action="store_true", help="print a report for a pull request")
    form.add_argument("--html", metavar="FILE", help="write one page with a budget slider")
    parser.add_json()
    parser.add_patience()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.examples(
        "workbench sweep fixtures/git-status/clean",
        "workbench sweep fixtures/git-status/clean --format pump --markdown",
        "workbench sweep fixtures/git-status/clean --budget 2048 --html report.html",
    )


def execute(arguments: Arguments) -> Reply:
    if arguments.json and arguments.markdown:
        raise InvalidRequest("--json and --markdown both print the sweep. Choose one.")
    if arguments.html is not None and not Path(arguments.html).name:
        raise InvalidRequest("--html takes the name of the file to write, such as report.html.")
    fixture = load_fixture(arguments.fixture)
    pin = pin_from(arguments, *fixture.pins)
    run = fixture.run.with_options(options_from(arguments, fixture.run.request.options))
    # A report is for other people, who have no use for the rest of the path.
    title = "/".join(fixture.path.resolve().parts[-2:])

    def job() -> Reply:
        reported = ReportedRun.replaying(run, title)
        result = reported.result
        if arguments.markdown:
            return Reply(0, markdown_report(reported, pin))
        sweep = Sweep(result, pin)
        if arguments.html:
            page = html_report(reported, pin).encode()
            replace_file(Path(arguments.html), page)
            if not arguments.json:
                wrote = f"Wrote {visible(arguments.html)}, {byte_size(len(page))}."
                return Reply(0, f"{wrote} {conclusion(sweep)}\n")
        if arguments.json:
            return json_reply("sweep", _data(result, sweep))
        return Reply(0, text_report(reported, sweep))

    return supervised(arguments, job)


def _data(result: Result, sweep: Sweep) -> dict[str, Any]:
    return {
        "format": sweep.format.name,
        "output_bytes": output_bytes(result),
        "answer_budget": sweep.answer_budget,
        "whole_budget": sweep.whole_budget,
        "stages": [_entry(stage) for stage in sweep],
    }


def _entry(stage: Stage) -> dict[str, Any]:
    return {
        "budget": stage.budget,
        "up_to": stage.up_to,
        "bytes": len(stage.envelope.text),
        "keeps_answer": stage.keeps_answer,
        "cuts": [
            {"path": dotted(cut.path), "unit": cut.unit, "amount": cut.amount, "bytes": cut.size}
            for cut in stage.budget_cuts
        ],
    }
