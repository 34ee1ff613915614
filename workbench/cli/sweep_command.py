"""`workbench sweep`: each budget at which an envelope changes, and what goes there."""

from pathlib import Path

from engine.fixtures.storage import replace_file
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.cli.subjects import add_subject, subject_from
from workbench.reports.html import as_html
from workbench.reports.sweep_report import Report, as_data, as_markdown, as_text
from workbench.wording import byte_size, visible


def configure(parser: Parser) -> None:
    add_subject(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--markdown", action="store_true", help="print a report for a pull request")
    form.add_argument("--html", metavar="FILE", help="write one page with a budget slider")
    parser.add_json()
    parser.add_patience()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.examples(
        "workbench sweep last",
        "workbench sweep fixtures/git-status/clean --format pump --markdown",
        "workbench sweep fixtures/git-status/clean --budget 2048 --html report.html",
    )


def execute(arguments: Arguments) -> Reply:
    if arguments.json and arguments.markdown:
        raise InvalidRequest("--json and --markdown both print the sweep. Choose one.")
    if arguments.html is not None and not Path(arguments.html).name:
        raise InvalidRequest("--html takes the name of the file to write, such as report.html.")
    run, pin, title, kept, notices = subject_from(arguments)

    def job() -> Reply:
        report = Report.replaying(run, pin, title, kept.id if kept else None, notices)
        if arguments.markdown:
            return Reply(0, as_markdown(report))
        if arguments.html:
            page = as_html(report).encode()
            replace_file(Path(arguments.html), page)
            if not arguments.json:
                wrote = f"Wrote {visible(arguments.html)}, {byte_size(len(page))}."
                return Reply(0, f"{wrote} {report.conclusion()}\n")
        return json_reply("sweep", as_data(report)) if arguments.json else Reply(0, as_text(report))

    return supervised(arguments, job)
