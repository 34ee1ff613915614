"""`workbench record`: run a command and save it as a fixture, whatever its outcome."""

from pathlib import Path

from engine.answer import with_its_reader
from engine.envelope.formats import Pin
from engine.fixtures.fixture import Origin, parse_pin
from engine.fixtures.live import RecordingStopped, recorded_live
from engine.fixtures.saving import Saved, check_destination, save_fixture
from engine.result import codes
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser, pin_from, request_from
from workbench.cli.reply import Reply, supervised
from workbench.cli.subjects import kept_from
from workbench.wording import byte_size, visible


def configure(parser: Parser) -> None:
    parser.add_companion(optional=True)
    parser.usage = (
        "%(prog)s COMPANION --out DIR [OPTIONS] [-- NATIVE ARGUMENTS]\n"
        "       %(prog)s --from RUN --out DIR [OPTIONS]"
    )
    add_destination(parser)
    parser.add_argument("--from", dest="run", metavar="RUN", help="a kept run; nothing is started")
    parser.add_other_companion("the kept run")
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="FORMAT[:BUDGET]",
        help="expect this envelope too; may be repeated",
    )
    parser.add_patience()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.add_command_options()
    parser.examples(
        "workbench record git-status --out fixtures/git-status/clean",
        "workbench record lines --out fixtures/make --pin pump:1024 -- make test",
        "workbench record --from last --out fixtures/make",
    )


def add_destination(parser: Parser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the new fixture")
    parser.add_argument("--force", action="store_true", help="replace a fixture that is there")
    parser.add_argument("--note", metavar="TEXT", help="why the fixture is kept")


def execute(arguments: Arguments) -> Reply:
    arguments.companion = arguments.companion or arguments.other
    if arguments.run is not None:
        return _from_kept_run(arguments)
    if not arguments.companion:
        raise InvalidRequest("Name a companion, or a kept run with --from.")
    request = request_from(arguments)
    pins = pins_to_save(arguments, check_destination(arguments.out, arguments.force).pins)

    def job() -> Reply:
        try:
            with recorded_live(request) as run:
                saved = save_fixture(run, arguments.out, pins, arguments.force, arguments.note)
        except RecordingStopped as stopped:
            status = codes.STATUS_SIGNAL_BASE + stopped.signal
            return Reply(status, complaint="Stopped. No fixture was written.")
        return saved_reply(saved)

    return supervised(arguments, job)


def _from_kept_run(arguments: Arguments) -> Reply:
    if arguments.native:
        raise InvalidRequest("A kept run has its own native arguments. Leave out the -- part.")
    found = kept_from(arguments, arguments.run, arguments.companion)
    if found.unsavable:
        raise InvalidRequest(found.unsavable)
    inherited = check_destination(arguments.out, arguments.force).pins
    pins = pins_to_save(arguments, (*inherited, found.pin))
    origin = Origin.of_kept_run(found)

    def job() -> Reply:
        out, force, note = arguments.out, arguments.force, arguments.note
        reply = saved_reply(
            save_fixture(with_its_reader(found.run), out, pins, force, note, origin)
        )
        return reply._replace(complaint=f"{found.shortfall} {reply.complaint}".strip())

    return supervised(arguments, job)


def pins_to_save(arguments: Arguments, inherited: tuple[Pin, ...]) -> list[Pin]:
    """With no --format or --budget, a fixture that is replaced keeps its first pin first."""
    first = pin_from(arguments, *inherited)
    return [first, *(parse_pin(text, first.namespace) for text in arguments.pin)]


def saved_reply(saved: Saved) -> Reply:
    size = byte_size(sum(saved.sizes.values()))
    summary = Pin.of("quiet").fit(saved.result).contents.summary
    text = f"Saved {visible(str(saved.path))} ({size}). {visible(summary)}\n"
    return Reply(0, text, saved.redaction or "")
