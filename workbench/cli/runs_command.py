"""`workbench runs`: list the kept runs, sum them, or remove them."""

from engine.recording.kept_run import list_runs
from engine.recording.store import RunStore, current_store
from engine.result import codes
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply
from workbench.reports.runs_report import run_data, runs_text, tallies_text, tally_by_companion
from workbench.wording import counted, visible


def configure(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--stats", action="store_true", help="sum them by companion")
    add("--clear", action="store_true", help="remove them all")
    parser.add_json()
    parser.examples("workbench runs", "workbench runs --stats", "workbench runs --clear")


def execute(arguments: Arguments) -> Reply:
    store = current_store()
    if arguments.clear:
        return _clear(store, arguments.json)
    store.tidy()
    runs = list_runs(store)
    if not arguments.json:
        return Reply(0, tallies_text(runs) if arguments.stats else runs_text(runs))
    if arguments.stats:
        tallies = [tally._asdict() for tally in tally_by_companion(runs)]
        return json_reply("runs", {"companions": tallies})
    return json_reply("runs", {"runs": list(map(run_data, runs))})


def _clear(store: RunStore, as_json: bool) -> Reply:
    removed, left = store.clear()
    reply = Reply(0, f"Removed {counted(removed, 'run')}.\n")
    if as_json:
        reply = json_reply("runs", {"removed": removed, "left": left})
    if not left:
        return reply
    folders = " and ".join(visible(place.path) for place in store.places)
    advice = f"Check the permissions of {folders}."
    complaint = f"{counted(left, 'run')} could not be removed. {advice}"
    return reply._replace(status=codes.STATUS_FAILED, complaint=complaint)
