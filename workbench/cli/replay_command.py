"""`workbench replay`: the envelope of a fixture or a kept run, with the exit status of `run`."""

from engine.answer import replay_for
from workbench.cli.parser import Arguments, Parser, whole_number
from workbench.cli.reply import Reply, envelope_reply, supervised
from workbench.cli.subjects import add_subject, subject_from


def configure(parser: Parser) -> None:
    add_subject(parser)
    add = parser.add_argument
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
    run, pin, _, kept, notices = subject_from(arguments, arguments.other)
    # To try another companion is an author's work, and an envelope's offer of more would omit it.
    kept = None if arguments.other else kept
    if kept and (arguments.skip or arguments.budget or arguments.max_items):
        words = [word for word in arguments.words if word != arguments.subject]
        kept.note_asked(" ".join(["replay", *words]))
    run_id = kept.id if kept else None
    return supervised(
        arguments, lambda: envelope_reply(replay_for(run, [pin]), pin, run_id, notices)
    )
