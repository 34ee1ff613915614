"""`workbench record`: run a command and save it as a fixture, whatever its outcome."""

import argparse
from pathlib import Path

from engine.envelope.pin import Pin
from engine.execution import watchdog
from engine.fixtures.saving import Saved, check_destination, save_fixture
from engine.recording.spool import SPOOL_LIMIT, Spool, record, spool_file
from engine.result import codes
from engine.result.errors import FixtureError, InvalidRequest
from workbench.cli.parser import Arguments, Parser, pin_from, request_from, whole_number
from workbench.cli.reply import Reply, supervised
from workbench.wording import byte_size, visible


def configure(parser: Parser) -> None:
    parser.add_companion()
    add_destination(parser)
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        type=_pin,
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
    )


def add_destination(parser: Parser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the new fixture")
    parser.add_argument("--force", action="store_true", help="replace a fixture that is there")


def execute(arguments: Arguments) -> Reply:
    request, first = request_from(arguments), pin_from(arguments)
    pins = [first, *(pin._replace(namespace=first.namespace) for pin in arguments.pin)]
    check_destination(arguments.out, arguments.force)

    def job() -> Reply:
        with spool_file() as file:
            spool = Spool(file.fileno())
            with watchdog.cancelling():
                run, result = record(request, spool)
                if number := watchdog.cancelled_by():
                    status = codes.STATUS_SIGNAL_BASE + number
                    return Reply(status, complaint="Stopped. No fixture was written.")
            if result and result.refusal:
                raise InvalidRequest(result.refusal)
            if spool.full:
                raise FixtureError(
                    f"The output is over the recording limit of {SPOOL_LIMIT >> 30} GiB, or the "
                    "disk is full. No fixture was written. Narrow the command."
                )
            return saved_reply(save_fixture(run, arguments.out, pins, arguments.force))

    return supervised(arguments, job)


def saved_reply(saved: Saved) -> Reply:
    size = byte_size(sum(saved.sizes.values()))
    summary = Pin.of("quiet").fit(saved.result).contents.summary
    text = f"Saved {visible(str(saved.path))} ({size}). {visible(summary)}\n"
    return Reply(0, text, saved.redaction or "")


def _pin(text: str) -> Pin:
    format, _, budget = text.partition(":")
    try:
        return Pin.of(format, whole_number(budget) if budget else None)
    except InvalidRequest as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
