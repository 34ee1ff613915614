"""`workbench run`: exactly one envelope on stdout, whatever goes wrong."""

import os
from argparse import BooleanOptionalAction
from collections.abc import Callable

from engine.envelope.formats import ANSWER, Pin
from engine.execution import watchdog
from engine.execution.context import Context, live_context
from engine.execution.request import Request
from engine.execution.runner import execute as execute_request
from engine.isolation.channel import Channel
from engine.project import load_project
from engine.result.result import Result
from workbench.cli.parser import Arguments, Parser, pin_from, request_from
from workbench.cli.reply import Reply, envelope_reply, supervised_run


def configure(parser: Parser) -> None:
    parser.add_companion()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.add_command_options()
    parser.add_argument(
        "--keep", action=BooleanOptionalAction, help="keep the run, for `workbench show`"
    )
    parser.examples(
        "workbench run git-status",
        "workbench run lines --budget 1024 -- make test",
        "workbench run rg-search --map MatchLines -- TODO src",
        "workbench run companions/warnings.py --input build.log --exit-code 0",
    )


def execute(arguments: Arguments) -> Reply:
    request, pin = request_from(arguments), pin_from(arguments)
    context = live_context()
    keeps = load_project().keep if arguments.keep is None else arguments.keep
    if not keeps and pin.format != ANSWER:
        return _run(arguments, request, pin, context, envelope_reply)
    from engine.recording.recorder import Recorder  # most runs are not recorded
    from engine.recording.store import current_store

    def reply_from_recording(result: Result, pin: Pin) -> Reply:
        run_id = recorder.conclude(result)
        # A run whose fork was lost has no recording in this process.
        if pin.format == ANSWER and not result.refusal and (run := recorder.run).recordings:
            from engine.answer import answered

            result = answered(run._replace(call={"run_id": run_id or ""}), result)
        return envelope_reply(result, pin, run_id)

    recorder = Recorder(current_store() if keeps else None, request, pin, secrets=context.secrets)
    reply = _run(arguments, request, pin, recorder.attach(context), reply_from_recording)
    recorder.finish(os.fsencode(reply.text), reply.status)
    return reply


def _run(
    arguments: Arguments,
    request: Request,
    pin: Pin,
    context: Context,
    reply_to: Callable[[Result, Pin], Reply],
) -> Reply:
    def job(channel: Channel) -> Reply:
        with watchdog.cancelling():
            return reply_to(execute_request(request, context._replace(on_steps=channel.send)), pin)

    return supervised_run(arguments, job, request.options.timeout, reply_to)
