"""`workbench replay`: the envelope of a fixture or a kept run, with the exit status of `run`."""

from engine.answer import replay_for
from engine.authoring.names import resolve
from engine.fixtures.fixture import load_fixture
from engine.result.errors import FixtureError
from workbench.cli.kept_or_fixture import kept_from, may_mean_a_run, names_a_run
from workbench.cli.parser import Arguments, Parser, options_from, pin_from, whole_number
from workbench.cli.reply import Reply, envelope_reply, supervised


def configure(parser: Parser) -> None:
    parser.replays()
    add = parser.add_argument
    add("subject", metavar="FIXTURE|RUN", help="a directory, or a kept run's id, or last")
    add("--skip", type=whole_number, metavar="N", help="start each list at item N + 1")
    parser.add_other_companion("the output")
    parser.add_patience()
    parser.add_envelope_options()
    parser.add_reduction_options()
    parser.examples(
        "workbench replay fixtures/git-status/clean",
        "workbench replay fixtures/git-status/clean --format pump --budget 1024",
        "workbench replay last --skip 20",
        "workbench replay last --companion companions/warnings.py",
    )


def execute(arguments: Arguments) -> Reply:
    return _kept_run(arguments) if names_a_run(arguments.subject) else _fixture(arguments)


def _fixture(arguments: Arguments) -> Reply:
    try:
        fixture = load_fixture(arguments.subject)
    except FixtureError as error:
        if may_mean_a_run(arguments.subject):
            raise FixtureError(f"{error} For kept runs, see `workbench runs`.") from None
        raise
    pin, run = pin_from(arguments, *fixture.pins), fixture.run
    if arguments.other:
        run = run.with_companion(resolve(arguments.other))
    run = run.with_options(options_from(arguments, run.request.options))
    return supervised(arguments, lambda: envelope_reply(replay_for(run, [pin]), pin))


def _kept_run(arguments: Arguments) -> Reply:
    found = kept_from(arguments, arguments.subject, arguments.other)
    pin, notices = pin_from(arguments, found.pin), found.notices
    # Trying another companion, or the same after an edit, is an author's work.
    if not arguments.other and (arguments.skip or arguments.budget or arguments.max_items):
        words = [word for word in arguments.words if word != arguments.subject]
        found.kept.note_asked(" ".join(["replay", *words]))
    # The command that an envelope offers for more would not name the other companion.
    run_id = None if arguments.other else found.kept.id
    return supervised(
        arguments, lambda: envelope_reply(replay_for(found.run, [pin]), pin, run_id, notices)
    )
