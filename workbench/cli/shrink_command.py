"""`workbench shrink`: save the fewest records of a fixture that fail in the same way."""

import time

from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, Pin
from engine.fixtures.fixture import load_fixture
from engine.fixtures.saving import check_destination, save_fixture
from engine.fixtures.shrink import SEARCH_SECONDS, shrink
from workbench.cli.parser import Arguments, Parser
from workbench.cli.record_command import add_destination, saved_reply
from workbench.cli.reply import Reply, supervised
from workbench.wording import counted


def configure(parser: Parser) -> None:
    parser.add_argument("fixture", metavar="FIXTURE", help="the directory of one that fails")
    add_destination(parser)
    parser.add_patience()
    parser.examples("workbench shrink fixtures/make/crash --out fixtures/make/crash-small")


def execute(arguments: Arguments) -> Reply:
    fixture = load_fixture(arguments.fixture)
    check_destination(arguments.out, arguments.force)

    def job() -> Reply:
        started = time.monotonic()
        shrunk = shrink(fixture.run)
        text = f"Cut {counted(shrunk.records_before, 'record')} to {shrunk.records_after:,}.\n"
        if time.monotonic() - started > SEARCH_SECONDS:
            text += f"The search stopped after {SEARCH_SECONDS} s. Shrink the result to go on.\n"
        note = (fixture.note or None) if arguments.note is None else arguments.note
        # An answer prints short output whole, so it would no longer show the failure.
        is_shown = any(pin.format != ANSWER for pin in fixture.pins)
        pins = fixture.pins if is_shown else (Pin.of(DEFAULT_FORMAT), *fixture.pins)
        out, force = arguments.out, arguments.force
        reply = saved_reply(save_fixture(shrunk.run, out, pins, force, note, fixture.origin))
        return reply._replace(text=f"{text}{reply.text!s}")

    return supervised(arguments, job)
