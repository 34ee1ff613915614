"""`workbench show`: a page of a kept run's output. It loads no companion and starts nothing."""

from engine.recording.kept_run import find_run
from engine.recording.page import BUDGET, LineRange, PageRequest, show_answer, show_page
from engine.recording.store import current_store
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser, whole_number
from workbench.cli.reply import Reply


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="an id from an answer or from `workbench runs`, or last")
    add("--lines", metavar="A-B", help="only these; A- goes to the end")
    add("--grep", metavar="REGEX", help="only the lines that match; Python's syntax")
    add("-i", "--ignore-case", action="store_true", help="for --grep")
    add("-C", "--context", type=whole_number, metavar="N", help="lines around each match")
    add("--budget", type=whole_number, metavar="BYTES", help="1,024 to 65,536, default 8,192")
    add("--answer", action="store_true", help="print what the agent was told instead")
    parser.takes_any_word("--grep")
    parser.examples(
        "workbench show last",
        "workbench show k3f9a --grep 'undefined reference' -C 2",
        "workbench show k3f9a --lines 1180-1230",
    )


def execute(arguments: Arguments) -> Reply:
    if arguments.answer and (arguments.grep, arguments.lines) != (None, None):
        raise InvalidRequest("--answer prints the whole answer. Leave out --grep and --lines.")
    if arguments.grep is None and (arguments.ignore_case or arguments.context):
        raise InvalidRequest("-i and -C go with --grep. To widen a range, change --lines.")
    request = PageRequest(
        LineRange() if arguments.lines is None else LineRange.parse(arguments.lines),
        arguments.grep,
        arguments.ignore_case,
        arguments.context or 0,
        BUDGET.default if arguments.budget is None else arguments.budget,
    )
    run = find_run(current_store(), arguments.run)
    return Reply(0, show_answer(run) if arguments.answer else show_page(run, request))
