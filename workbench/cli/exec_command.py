"""`workbench exec`: any command's output, whole if it fits and otherwise reduced to its cause."""

import os
import signal
from contextlib import closing

from engine.envelope.formats import FORMATS
from engine.envelope.ladder import DEFAULT_NAMESPACE
from engine.envelope.pin import Pin
from engine.envelope.text_lines import own_line
from engine.exec.exec_run import ExecRun
from engine.execution import watchdog
from engine.execution.request import Options
from engine.project import load_project
from engine.recording.store import current_store
from engine.result.codes import TEXT_PREFIX
from engine.result.errors import InvalidRequest
from engine.routing import route_in
from workbench.cli.parser import Arguments, Parser, options_from
from workbench.cli.reply import Reply
from workbench.cli.streams import deliver, tell

DEFAULT_FORMAT = "text"
DEFAULT_BUDGET = 8192


def configure(parser: Parser) -> None:
    parser.add_native_command()
    add = parser.add_argument
    add("--explain", action="store_true", help="say which companion would read it; run nothing")
    add("--no-keep", action="store_true", help="do not keep this run")
    parser.add_envelope_options(DEFAULT_FORMAT, DEFAULT_BUDGET)
    parser.add_reduction_options(fills_budget=True)
    parser.add_command_options(attached=True)
    parser.examples(
        "workbench exec -- make -j8",
        "workbench exec --budget 2048 -- uv run pytest -x",
        "workbench exec --explain -- cargo test",
    )


def execute(arguments: Arguments) -> Reply:
    if not arguments.native:
        raise InvalidRequest("There is no command to run. Put it after --, as in: exec -- make")
    project = load_project()
    format = FORMATS[arguments.format or DEFAULT_FORMAT]
    budget = arguments.budget
    if budget is None:
        budget = min(project.budget or DEFAULT_BUDGET, format.budget.highest)
    pin = Pin.of(format.name, budget, arguments.namespace or DEFAULT_NAMESPACE)
    options = options_from(arguments, Options())
    route, warnings = route_in(project, arguments.native, options.cwd or os.curdir)
    for warning in warnings:
        tell(own_line(warning))
    store = None if arguments.no_keep or project.keep is False else current_store()
    run = ExecRun(route, options, pin, arguments.timeout, store, tell)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if our caller ignores it, exit codes are lost
    with watchdog.cancelling(run.say_where_it_is_kept), closing(run):
        if arguments.explain:
            return Reply(0, run.explanation())
        answer = run.answer()
        return Reply(deliver(answer.text, answer.status, TEXT_PREFIX))
