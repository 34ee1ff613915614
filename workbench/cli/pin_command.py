"""`workbench pin`: add an expected envelope to a fixture, or remove one."""

from engine.envelope.formats import Pin
from engine.fixtures.editing import add_pins, remove_pins
from engine.fixtures.fixture import Fixture, expected_name, load_fixture, parse_pin
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, supervised
from workbench.reports.check_report import pin_label
from workbench.wording import visible


def configure(parser: Parser) -> None:
    parser.add_argument("fixture", metavar="FIXTURE", help="its directory")
    parser.add_argument("pins", nargs="+", metavar="FORMAT[:BUDGET]", help="such as pump:1024")
    parser.add_argument("--remove", action="store_true", help="stop expecting that envelope")
    parser.add_patience()
    parser.examples(
        "workbench pin fixtures/make/link-error text:1024",
        "workbench pin fixtures/make/link-error pump --remove",
    )


def execute(arguments: Arguments) -> Reply:
    fixture = load_fixture(arguments.fixture)
    name = visible(str(fixture.path))
    if arguments.remove:
        pins = [_to_remove(fixture, text) for text in arguments.pins]
        remove_pins(fixture.path, pins)
        return Reply(0, "".join(f"{name} no longer expects {pin_label(pin)}.\n" for pin in pins))
    pins = [parse_pin(text, fixture.pins[0].namespace) for text in arguments.pins]

    def job() -> Reply:
        added = set(map(expected_name, add_pins(fixture.path, pins)))
        lines = []
        for pin in dict.fromkeys(pins):
            when = "now" if expected_name(pin) in added else "already"
            lines.append(f"{name} {when} expects {pin_label(pin)}.\n")
        return Reply(0, "".join(lines))

    return supervised(arguments, job)


def _to_remove(fixture: Fixture, text: str) -> Pin:
    """A format alone names its only pin, whatever the budget."""
    pin = parse_pin(text)
    of_format = [each for each in fixture.pins if each.format == pin.format]
    return of_format[0] if len(of_format) == 1 and ":" not in text else pin
