"""`workbench run`: exactly one envelope on stdout, whatever goes wrong."""

from engine.execution import watchdog
from engine.execution.context import live_context
from engine.execution.runner import execute as execute_request
from engine.isolation.channel import Channel
from workbench.cli.parser import Arguments, Parser, pin_from, request_from
from workbench.cli.reply import Reply, envelope_reply, supervised_run


def configure(parser: Parser) -> None:
    parser.add_companion()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.add_command_options()
    parser.examples(
        "workbench run git-status",
        "workbench run lines --budget 1024 -- make test",
        "workbench run rg-search --map MatchLines -- TODO src",
        "workbench run companions/warnings.py --input build.log --exit-code 0",
    )


def execute(arguments: Arguments) -> Reply:
    request, pin = request_from(arguments), pin_from(arguments)

    def job(channel: Channel) -> Reply:
        context = live_context()._replace(on_steps=channel.send)
        with watchdog.cancelling():
            return envelope_reply(execute_request(request, context), pin)

    return supervised_run(arguments, job, request.options.timeout)
