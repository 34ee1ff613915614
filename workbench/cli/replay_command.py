"""`workbench replay`: a fixture's envelope, and the exit status that `run` gave."""

from engine.fixtures.fixture import load_fixture
from workbench.cli.parser import Arguments, Parser, options_from, pin_from
from workbench.cli.reply import Reply, envelope_reply, supervised


def configure(parser: Parser) -> None:
    parser.add_argument("fixture", metavar="FIXTURE", help="its directory")
    parser.add_patience()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.examples(
        "workbench replay fixtures/git-status/clean",
        "workbench replay fixtures/git-status/clean --format pump --budget 1024",
    )


def execute(arguments: Arguments) -> Reply:
    fixture = load_fixture(arguments.fixture)
    pin = pin_from(arguments, *fixture.pins)
    run = fixture.run.with_options(options_from(arguments, fixture.run.request.options))
    return supervised(arguments, lambda: envelope_reply(run.replay(), pin))
