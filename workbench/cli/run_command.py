"""`workbench run`: exactly one envelope on stdout, whatever goes wrong."""

from argparse import BooleanOptionalAction
from collections.abc import Callable

from engine.envelope.pin import Pin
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
    if not (load_project().keep if arguments.keep is None else arguments.keep):
        return _run(arguments, request, pin, context, envelope_reply)
    from engine.recording.recorder import Recorder  # most runs are not kept
    from engine.recording.store import current_store

    def reply_with_id(result: Result, pin: Pin) -> Reply:
        return envelope_reply(result, pin, recorder.conclude(result))

    recorder = Recorder(current_store(), request, pin, secrets=context.secrets)
    reply = _run(arguments, request, pin, recorder.attach(context), reply_with_id)
    recorder.finish(reply.text.encode(), reply.status)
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
