"""`workbench open`, and `workbench` alone: the app."""

import gc
import os

from engine.authoring.loading import split_path
from engine.authoring.names import is_installed, no_such_name, resolve
from engine.execution.request import Options
from engine.fixtures.fixture import MANIFEST, load_fixture
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser, options_from, pin_from, request_from
from workbench.cli.reply import Reply
from workbench.cli.subjects import kept_from, names_a_run
from workbench.session.commands import TypedCommand, exec_pin
from workbench.session.session import Session


def open_command(parser: Parser) -> Reply:
    parser.replays()
    parser.add_companion(
        "[COMPANION|FIXTURE|RUN]",
        optional=True,
        meaning="a name from `workbench list` or path.py[:Class], a fixture's directory, or a "
        "kept run's id or last; with none, the command after --, or else the home screen",
    )
    parser.add_other_companion("a kept run")
    parser.add_replay_options()
    parser.add_command_options()
    parser.examples(
        "workbench open -- make test",
        "workbench open demo --param fail=crash",
        "workbench open companions/warnings.py -- make",
        "workbench open fixtures/git-status/clean",
        "workbench open last",
    )
    arguments = parser.parse()

    session = _session(arguments)
    if not (os.isatty(0) and os.isatty(1)):
        raise InvalidRequest("The app needs a terminal. Without one, see `workbench run --help`.")
    from workbench.app import Workbench  # only now: a wrong call is answered without the wait

    app = Workbench(session, arguments.patience)
    gc.freeze()  # or each full collection walks all of Textual's classes, while a key waits
    app.run()
    return Reply(app.return_code or 0)


def _session(arguments: Arguments) -> Session | None:
    target = arguments.companion
    if "-" in (arguments.input, arguments.stdin):
        raise InvalidRequest("The app reads keys from stdin. Save the input and name the file.")
    if target is None:
        if not arguments.native:
            return None
        typed = TypedCommand(arguments.native, options_from(arguments, Options()))
        if typed.options.input or typed.options.program:
            raise InvalidRequest(
                "--input and --program need a companion, as in: open log --input FILE"
            )
        return Session(typed, pin_from(arguments, exec_pin()), arguments.patience)
    if names_a_run(target) and not is_installed(target) and resolve(target) == target:
        found = kept_from(arguments, target, arguments.other)
        return Session(found, pin_from(arguments, found.pin), arguments.patience)
    if arguments.other:
        raise InvalidRequest("--companion goes with a kept run, as in: workbench open last")
    if not _names_a_fixture(target):
        _check_exists(target)
        return Session(request_from(arguments), pin_from(arguments), arguments.patience)
    if arguments.native:
        raise InvalidRequest("A fixture has its own native arguments. Leave out the -- part.")
    fixture = load_fixture(target)
    run = fixture.run.with_options(options_from(arguments, fixture.run.request.options))
    pin = pin_from(arguments, *fixture.pins)
    return Session(fixture._replace(run=run), pin, arguments.patience)


def _check_exists(companion: str) -> None:
    """Without running it: whether it loads is for the app to show, where it can be mended."""
    if located := split_path(resolve(companion)):
        if not os.path.isfile(located[0]):
            raise InvalidRequest(f"There is no file {located[0]}. `workbench new` writes one.")
    elif not is_installed(companion):
        raise InvalidRequest(no_such_name(companion))


def _names_a_fixture(target: str) -> bool:
    if is_installed(target) or (split_path(resolve(target)) and not os.path.isdir(target)):
        return False
    return bool(os.path.dirname(target)) or os.path.isdir(target) or target == MANIFEST
