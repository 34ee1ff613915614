"""The commands that write fixtures: `record`, `rerecord`, `shrink`, `pin` and `relink`."""

import os
import sys
import time
from functools import partial
from pathlib import Path

from engine.answer.answer import with_its_reader
from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, Pin
from engine.execution.request import Request
from engine.fixtures.check import Check
from engine.fixtures.editing import add_pins, fixtures_to_relink, relink, remove_pins
from engine.fixtures.fixture import Fixture, Origin, expected_name, load_fixture, parse_pin
from engine.fixtures.live import RecordingStopped, recorded_live, request_to_rerun, rerecording
from engine.fixtures.saving import Saved, check_destination, save_fixture
from engine.fixtures.shrink import SEARCH_SECONDS, shrink
from engine.isolation.child import ChildLost, ReusedChild, supervising
from engine.result import codes
from engine.result.clipping import counted
from engine.result.errors import FixtureError, InvalidRequest
from workbench.cli.parser import Arguments, Parser, pin_from, request_from, seconds
from workbench.cli.reply import Reply, supervised
from workbench.cli.subjects import add_paths, fixtures_from, kept_from, tally, with_progress
from workbench.reports.check_report import as_text, pin_label, sections_of
from workbench.session.commands import rerun_lines
from workbench.wording import byte_size, visible


def record_command(parser: Parser) -> Reply:
    parser.add_companion(optional=True)
    parser.usage = (
        "%(prog)s COMPANION --out DIR [OPTIONS] [-- NATIVE ARGUMENTS]\n"
        "       %(prog)s --from RUN --out DIR [OPTIONS]"
    )
    _add_destination(parser)
    parser.add_argument("--from", dest="run", metavar="RUN", help="a kept run; nothing is started")
    parser.add_other_companion("the kept run")
    meaning = "expect this envelope too; may be repeated"
    parser.add_argument("--pin", action="append", metavar="FORMAT[:BUDGET]", help=meaning)
    parser.add_replay_options()
    parser.add_command_options()
    parser.examples(
        "workbench record git-status --out fixtures/git-status/clean",
        "workbench record lines --out fixtures/make --pin pump:1024 -- make test",
        "workbench record --from last --out fixtures/make",
    )
    arguments = parser.parse()

    arguments.companion = arguments.companion or arguments.other
    if arguments.run is not None:
        return _from_kept_run(arguments)
    if not arguments.companion:
        raise InvalidRequest("Name a companion, or a kept run with --from.")
    request = request_from(arguments)
    pins = _pins_to_save(arguments, check_destination(arguments.out, arguments.force).pins)

    def job() -> Reply:
        try:
            run = recorded_live(request)
        except RecordingStopped as stopped:
            return _stopped(stopped.signal, "No fixture was written.")
        return _saved_reply(save_fixture(run, arguments.out, pins, arguments.force, arguments.note))

    return supervised(arguments, job)


def _from_kept_run(arguments: Arguments) -> Reply:
    found = kept_from(arguments, arguments.run, arguments.companion)
    if found.unsavable:
        raise InvalidRequest(found.unsavable)
    inherited = check_destination(arguments.out, arguments.force).pins
    pins = _pins_to_save(arguments, (*inherited, found.pin))
    origin = Origin.of_kept_run(found)

    def job() -> Reply:
        run, out = with_its_reader(found.run), arguments.out
        reply = _saved_reply(save_fixture(run, out, pins, arguments.force, arguments.note, origin))
        return reply._replace(complaint=f"{found.shortfall} {reply.complaint}".strip())

    return supervised(arguments, job)


def _pins_to_save(arguments: Arguments, inherited: tuple[Pin, ...]) -> list[Pin]:
    """With no --format or --budget, a fixture that is replaced keeps its first pin first."""
    first = pin_from(arguments, *inherited)
    return [first, *(parse_pin(text, first.namespace) for text in arguments.pin or ())]


def _saved_reply(saved: Saved) -> Reply:
    size = byte_size(sum(saved.sizes.values()))
    summary = Pin.of("quiet").fit(saved.result).contents.summary
    text = f"Saved {visible(str(saved.path))} ({size}). {visible(summary)}\n"
    return Reply(0, text, saved.redaction or "")


def _add_destination(parser: Parser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the new fixture")
    parser.add_argument("--force", action="store_true", help="replace a fixture that is there")
    parser.add_argument("--note", metavar="TEXT", help="why the fixture is kept")


def rerecord_command(parser: Parser) -> Reply:
    """A fixture may come from anyone, so nothing is run or loaded until the user has agreed."""
    add_paths(parser, required=True)
    parser.add_argument("--yes", action="store_true", help="run the commands without asking")
    parser.add_argument("--update", action="store_true", help="save the new recordings")
    parser.add_argument("--cwd", metavar="DIR", help="run them there, not in their own folders")
    meaning = "for each command; by default its own, or as long as it ran before it was stopped"
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help=meaning)
    parser.add_patience()
    parser.examples(
        "workbench rerecord fixtures/ruff", "workbench rerecord fixtures --yes --update"
    )
    arguments = parser.parse()

    plans: dict[Path, tuple[Fixture, Request]] = {}
    skipped: list[Check] = []
    for path in fixtures_from(arguments.paths):
        try:
            fixture = load_fixture(path)
            plans[path] = fixture, request_to_rerun(fixture, arguments.cwd, arguments.timeout)
        except FixtureError as error:
            skipped.append(Check(path, problem=str(error)))
    for path, plan in plans.items():
        print("\n  ".join(map(visible, [str(path), *rerun_lines(*plan)])), flush=True)
    if plans and not arguments.yes and not _agreed(f"Run {counted(len(plans), 'command')}?"):
        return Reply(codes.STATUS_FAILED, complaint="Nothing was run.")
    outcomes = []
    with ReusedChild(partial(supervising, patience=arguments.patience)) as child:
        for path in with_progress(list(plans), "Recording"):
            try:
                outcomes.append(child.call(_rerecord, *plans[path], arguments.update))
            except ChildLost as lost:
                if lost.signal:
                    done = f"{len(outcomes):,} of {counted(len(plans), 'fixture')}"
                    saved = f"{done} had been recorded again."
                    return _stopped(
                        lost.signal, saved if arguments.update else "Nothing was saved."
                    )
                outcomes.append((Check(path, problem=lost.cause), ""))
    return _rerecord_reply([*outcomes, *((check, "") for check in skipped)], arguments)


def _agreed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not answer or not os.isatty(0):  # no Enter was echoed
        print(file=sys.stderr)
    if not answer:
        raise InvalidRequest("Nothing was run, since no answer came. To run them, add --yes.")
    return answer.strip().lower() in (b"y", b"yes")


def _rerecord(fixture: Fixture, request: Request, update: bool) -> tuple[Check, str]:
    """The differences, and what to say of paths and redaction."""
    try:
        again = rerecording(fixture, request)
        check = again.compare()
        redaction = again.save().redaction if update else None
        remark = " ".join(filter(None, [again.remark, redaction]))
    except FixtureError as error:
        return Check(fixture.path, problem=str(error)), ""
    except RecordingStopped:
        raise KeyboardInterrupt from None  # it ends the child, as a signal does at other times
    return check, f"{fixture.path}: {remark}" if remark else ""


def _rerecord_reply(outcomes: list[tuple[Check, str]], arguments: Arguments) -> Reply:
    checks = [check for check, _ in outcomes]
    statuses = [_status(check, arguments.update) for check in checks]
    counts, summary = tally(statuses, ("unchanged", "changed", "updated", "skipped"))
    sections = sections_of(zip(checks, statuses, strict=True))
    if counts["changed"]:
        summary += "\nNothing was saved. To run them again and save, add --update."
    text = "\n" + "\n\n".join(filter(None, [as_text(sections, arguments.color), summary])) + "\n"
    remarks = "\n".join(visible(remark) for _, remark in outcomes if remark)
    return Reply(int(bool(counts["changed"] or counts["skipped"])), text, remarks)


def _status(check: Check, updating: bool) -> str:
    if check.problem:
        return "skipped"
    return "updated" if updating else "unchanged" if check.passed else "changed"


def _stopped(signal: int, consequence: str) -> Reply:
    return Reply(codes.STATUS_SIGNAL_BASE + signal, complaint=f"Stopped. {consequence}")


def shrink_command(parser: Parser) -> Reply:
    parser.add_argument("fixture", metavar="FIXTURE", help="the directory of one that fails")
    _add_destination(parser)
    parser.add_patience()
    parser.examples("workbench shrink fixtures/make/crash --out fixtures/make/crash-small")
    arguments = parser.parse()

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
        reply = _saved_reply(save_fixture(shrunk.run, out, pins, force, note, fixture.origin))
        return reply._replace(text=f"{text}{reply.text!s}")

    return supervised(arguments, job)


def pin_command(parser: Parser) -> Reply:
    parser.add_argument("fixture", metavar="FIXTURE", help="its directory")
    parser.add_argument("pins", nargs="+", metavar="FORMAT[:BUDGET]", help="such as pump:1024")
    parser.add_argument("--remove", action="store_true", help="stop expecting that envelope")
    parser.add_patience()
    parser.examples(
        "workbench pin fixtures/make/link-error text:1024",
        "workbench pin fixtures/make/link-error pump --remove",
    )
    arguments = parser.parse()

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


def relink_command(parser: Parser) -> Reply:
    meaning = "where it is now: path.py[:Class], or a name"
    parser.add_argument("companion", metavar="COMPANION", help=meaning)
    add_paths(parser)
    parser.add_patience()
    parser.examples("workbench relink tools/make.py fixtures/make")
    arguments = parser.parse()

    fixtures, unreadable = [], []
    for path in fixtures_from(arguments.paths):
        try:
            fixtures.append(load_fixture(path))
        except FixtureError as error:
            unreadable.append(f"UNREADABLE {path}: {error}")
    chosen = fixtures_to_relink(arguments.companion, fixtures)

    def job() -> Reply:
        changed = relink(arguments.companion, chosen)
        lines = [*unreadable, *(f"Relinked {fixture.path}" for fixture in changed)]
        lines.append(f"{counted(len(changed), 'fixture')} relinked to {arguments.companion}.")
        if others := len(fixtures) - len(changed):
            lines[-1] += f" {others:,} left alone: linked to it already, or to another companion."
        return Reply(int(bool(unreadable)), "\n".join(map(visible, lines)) + "\n")

    return supervised(arguments, job)
