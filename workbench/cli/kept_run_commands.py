"""`runs`, `show` and `mcp`: they read the kept runs, load no companion and start nothing."""

from engine.recording.kept_run import find_run, list_runs
from engine.recording.page import BUDGET, LineRange, PageRequest, show_answer, show_page
from engine.recording.store import RunStore, current_store
from engine.result import codes
from engine.result.clipping import counted
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Parser, whole_number
from workbench.cli.reply import Reply, json_reply
from workbench.reports.runs_report import run_data, runs_text, tallies_text, tally_by_companion
from workbench.wording import visible


def runs_command(parser: Parser) -> Reply:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--stats", action="store_true", help="sum them by companion")
    add("--clear", action="store_true", help="remove them all")
    parser.add_json()
    parser.examples("workbench runs", "workbench runs --stats", "workbench runs --clear")
    arguments = parser.parse()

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


def show_command(parser: Parser) -> Reply:
    add = parser.add_argument
    add("run", metavar="RUN", help="an id from an answer or from `workbench runs`, or last")
    add("--lines", metavar="A-B", help="only these; A- goes to the end")
    add("--grep", metavar="REGEX", help="only the lines that match; Python's syntax")
    add("-i", "--ignore-case", action="store_true", help="for --grep")
    add("-C", "--context", type=whole_number, metavar="N", help="lines around each match")
    add("--budget", type=whole_number, metavar="BYTES", help="1,024 to 65,536, default 8,192")
    add("--answer", action="store_true", help="print what the agent was told instead")
    parser.examples(
        "workbench show last",
        "workbench show k3f9a --grep 'undefined reference' -C 2",
        "workbench show k3f9a --lines 1180-1230",
    )
    arguments = parser.parse(takes_any_word="--grep")

    if arguments.answer and (arguments.grep, arguments.lines) != (None, None):
        raise InvalidRequest("--answer prints the whole answer. Leave out --grep and --lines.")
    if arguments.grep is None and (arguments.ignore_case or arguments.context):
        raise InvalidRequest("-i and -C go with --grep. To widen a range, change --lines.")
    request = PageRequest(
        LineRange() if arguments.lines is None else LineRange.parse(arguments.lines),
        arguments.grep,
        arguments.ignore_case,
        arguments.context or 0,
        BUDGET.default if arguments.budget is None else arguments.budget,
    )
    run = find_run(current_store(), arguments.run)
    return Reply(0, show_answer(run) if arguments.answer else show_page(run, request))


def mcp_command(parser: Parser) -> Reply:
    parser.examples("claude mcp add workbench -- workbench mcp")
    parser.parse()

    try:
        from workbench.agents.mcp_server import serve_mcp
    except ImportError as error:
        raise InvalidRequest(
            f"The MCP SDK is missing or too old ({error}). Install the extra: "
            "pip install 'companion-workbench[mcp]'"
        ) from None
    serve_mcp()
    return Reply(0)
