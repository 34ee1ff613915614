"""`run` and `transform`, which print one envelope whatever goes wrong, and its `schema`."""

import os
from argparse import BooleanOptionalAction
from collections.abc import Callable

from engine.envelope.formats import ANSWER, FORMATS, Pin
from engine.execution import watchdog
from engine.execution.context import Context, live_context
from engine.execution.request import Request
from engine.execution.runner import execute as execute_request
from engine.isolation.child import Channel
from engine.project import load_project
from engine.result.errors import InvalidRequest
from engine.result.limits import MAX_ITEMS, TRANSFORM_CAPTURE_LIMIT
from engine.result.result import Result
from workbench.cli.parser import Arguments, Parser, options_from, pin_from, request_from, seconds
from workbench.cli.reply import Reply, envelope_reply, supervised, supervised_run


def run_command(parser: Parser) -> Reply:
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
    arguments = parser.parse()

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
            from engine.answer.answer import answered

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


def transform_command(parser: Parser) -> Reply:
    # `run` starts without it.
    from engine.execution.transform_run import TRANSFORM_OPTIONS, execute_transform

    parser.add_argument("companion", metavar="NAME", help="a transform's name, or path.py[:Class]")
    parser.add_argument("input", metavar="FILE", nargs="?", default="-", help="default: stdin")
    parser.add_argument("--encoding", metavar="NAME", help="of the document; default utf-8")
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="as for a run")
    parser.add_envelope_options()
    parser.add_reduction_options(limits=(MAX_ITEMS, TRANSFORM_CAPTURE_LIMIT))
    parser.examples(
        "workbench transform sarif results.sarif",
        "ruff check --output-format sarif | workbench transform sarif",
    )
    arguments = parser.parse()

    request = Request(arguments.companion, (), options_from(arguments, TRANSFORM_OPTIONS))
    pin = pin_from(arguments)

    def job() -> Reply:
        with watchdog.cancelling():
            return envelope_reply(execute_transform(request, live_context()), pin)

    return supervised(arguments, job, request.options.timeout)


def schema_command(parser: Parser) -> Reply:
    from importlib.resources import files  # `run` starts without it

    json_formats = ", ".join(name for name, each in FORMATS.items() if each.is_json)
    meaning = f"one of {json_formats}"
    parser.add_argument("format", type=str.lower, choices=FORMATS, metavar="FORMAT", help=meaning)
    parser.examples("workbench schema quiet > quiet.schema.json")
    arguments = parser.parse()

    if not FORMATS[arguments.format].is_json:
        page = "exec" if arguments.format == ANSWER else "envelopes"
        raise InvalidRequest(
            f"The {arguments.format} format is plain lines, not JSON, so it has no schema: "
            f"docs/{page}.md describes it. These formats have one: {json_formats}."
        )
    schema = files("engine.envelope") / "schemas" / f"{arguments.format}.json"
    return Reply(0, schema.read_text(encoding="utf-8"))
