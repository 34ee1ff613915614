"""`workbench relink`: point fixtures at a companion that has moved."""

from engine.fixtures.editing import fixtures_to_relink, relink
from engine.fixtures.fixture import load_fixture
from engine.result.errors import FixtureError
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, supervised
from workbench.cli.subjects import add_paths, fixtures_from
from workbench.wording import counted, visible


def configure(parser: Parser) -> None:
    parser.add_argument(
        "companion", metavar="COMPANION", help="where it is now: path.py[:Class], or a name"
    )
    add_paths(parser)
    parser.add_patience()
    parser.examples("workbench relink tools/make.py fixtures/make")


def execute(arguments: Arguments) -> Reply:
    fixtures, unreadable = [], []
    for path in fixtures_from(arguments):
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
