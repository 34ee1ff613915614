"""`workbench exec`: any command's output, whole if it fits and otherwise reduced to its cause."""

import os
import signal
from argparse import SUPPRESS
from contextlib import suppress
from functools import partial

from engine.answer.live import INSIDE_VARIABLE, ExecRun
from engine.envelope.formats import ANSWER, DEFAULT_NAMESPACE, FORMATS, Pin
from engine.envelope.text_lines import own_line
from engine.execution import watchdog
from engine.execution.process import Attachment
from engine.execution.request import Options
from engine.project import load_project
from engine.recording.store import current_store
from engine.result.codes import STATUS_SIGNAL_BASE, TEXT_PREFIX
from engine.result.errors import InvalidRequest
from engine.routing import route_in
from workbench.cli.parser import Parser, options_from, whole_number
from workbench.cli.reply import Reply, deliver, tell

DEFAULT_BUDGET = FORMATS[ANSWER].budget.default


def exec_command(parser: Parser) -> Reply:
    parser.add_native_command()
    add = parser.add_argument
    add("--explain", action="store_true", help="say which companion would read it; run nothing")
    add("--no-keep", action="store_true", help="do not keep this run")
    # For the functions of `workbench shell`, where the output goes to a pipe or a file.
    add("--pass-through", action="store_true", help=SUPPRESS)
    add("--note-to", type=whole_number, default=2, help=SUPPRESS)
    add("--own-stderr", action="store_true", help=SUPPRESS)
    parser.add_envelope_options(ANSWER)
    parser.add_reduction_options(fills_budget=True)
    parser.add_command_options(attached=True)
    parser.examples(
        "workbench exec -- make -j8",
        "workbench exec --budget 2048 -- uv run pytest -x",
        "workbench exec --explain -- cargo test",
    )
    arguments = parser.parse()

    if not arguments.native:
        raise InvalidRequest("There is no command to run. Put it after --, as in: exec -- make")
    project = load_project()
    format = FORMATS[ANSWER if arguments.format in (None, "text") else arguments.format]
    budget = arguments.budget
    if budget is None:
        budget = min(project.budget or DEFAULT_BUDGET, format.budget.highest)
    pin = Pin.of(format.name, budget, arguments.namespace or DEFAULT_NAMESPACE)
    options = options_from(arguments, Options())
    route, warnings = route_in(project, arguments.native, options.cwd or os.curdir)
    store = None if arguments.no_keep or project.keep is False else current_store()
    attachment = Attachment(
        one_pipe=os.path.sameopenfile(1, 2) and not arguments.own_stderr,
        own_stderr=arguments.own_stderr,
        passes_through=arguments.pass_through,
    )
    say = partial(tell, descriptor=arguments.note_to)
    if arguments.note_to > 2:  # or a server that inherited it would hold the agent's call open
        with suppress(OSError):
            os.set_inheritable(arguments.note_to, False)
    for warning in warnings:
        say(own_line(warning))
    run = ExecRun(route, options, pin, arguments.timeout, store, say, attachment)
    if arguments.explain:
        return Reply(0, run.explanation())
    with watchdog.cancelling(run.say_where_it_is_kept):
        try:
            status, text, is_a_complaint = run.answer()
            if text and (is_a_complaint or arguments.pass_through):
                say(text.decode().removesuffix("\n"))
            else:
                status = deliver(text, status, TEXT_PREFIX)
        finally:
            after_clean_up = run.close()
    status = status if after_clean_up is None else after_clean_up
    died_of_ctrl_c = run.was_interrupted and status == STATUS_SIGNAL_BASE + signal.SIGINT
    if died_of_ctrl_c and os.getenv(INSIDE_VARIABLE) == "shell":
        # After Ctrl+C, bash goes on to its next command unless this one died of the signal.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return Reply(status)
