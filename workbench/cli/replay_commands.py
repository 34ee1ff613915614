"""`replay` and `sweep`: the envelope of a fixture or a kept run, at one budget or at all."""

from pathlib import Path

from engine.answer.answer import replay_for
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Parser, whole_number
from workbench.cli.reply import Reply, envelope_reply, json_reply, supervised
from workbench.cli.subjects import add_subject, subject_from
from workbench.wording import byte_size, visible


def replay_command(parser: Parser) -> Reply:
    add_subject(parser)
    add = parser.add_argument
    add("--skip", type=whole_number, metavar="N", help="start each list at item N + 1")
    parser.add_other_companion("the output")
    parser.add_replay_options()
    parser.examples(
        "workbench replay fixtures/git-status/clean",
        "workbench replay fixtures/git-status/clean --format pump --budget 1024",
        "workbench replay last --skip 20",
        "workbench replay last --companion companions/warnings.py",
    )
    arguments = parser.parse()

    run, pin, _, kept, notices = subject_from(arguments, arguments.other)
    # To try another companion is an author's work, and an envelope's offer of more would omit it.
    kept = None if arguments.other else kept
    if kept and (arguments.skip or arguments.budget or arguments.max_items):
        words = [word for word in arguments.words if word != arguments.subject]
        kept.note_asked(" ".join(["replay", *words]))
    run_id = kept.id if kept else None
    return supervised(
        arguments, lambda: envelope_reply(replay_for(run, [pin]), pin, run_id, notices)
    )


def sweep_command(parser: Parser) -> Reply:
    # Agents call `replay`, which starts without these.
    from engine.fixtures.storage import replace_file
    from workbench.reports.html import as_html
    from workbench.reports.sweep_report import Report, as_data, as_markdown, as_text

    add_subject(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--markdown", action="store_true", help="print a report for a pull request")
    form.add_argument("--html", metavar="FILE", help="write one page with a budget slider")
    parser.add_json()
    parser.add_replay_options()
    parser.examples(
        "workbench sweep last",
        "workbench sweep fixtures/git-status/clean --format pump --markdown",
        "workbench sweep fixtures/git-status/clean --budget 2048 --html report.html",
    )
    arguments = parser.parse()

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
