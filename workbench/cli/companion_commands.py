"""`list` and `new`: the companions that there are, and one more to start from."""

import ast
import os
import shutil
from textwrap import TextWrapper
from typing import Any

from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from engine.authoring.parameters import parameters_of
from engine.isolation.child import ChildLost, supervising
from engine.project import Project, load_project
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.routing import route, table
from workbench.catalog import RouteTable, installed_definitions, local_definitions, route_table
from workbench.cli.parser import Parser
from workbench.cli.reply import Reply, json_reply
from workbench.definitions import Definition
from workbench.scaffold import SHAPES, next_command, scaffold
from workbench.wording import visible

Listing = dict[str, Any]

_LOADING_SECONDS = 10
_NARROWEST_COLUMN = 30


def list_command(parser: Parser) -> Reply:
    """What is installed is loaded, each under supervision. A project's own files are only read."""
    parser.add_json()
    parser.examples("workbench list", "workbench list --json")
    arguments = parser.parse()

    project = load_project()
    routes = route_table(project)
    listings = [_declared(name, each) for name, each in local_definitions(project).items()]
    for name, definition in installed_definitions().items():
        facts = _loaded(name) if name in built_in_names() else _loaded_apart(name)
        listings.append(_declared(name, definition) | facts)
    for listing in listings:
        if listing["program"]:
            listing["installed"] = shutil.which(listing["program"]) is not None
    caught = _caught(project)
    if arguments.json:
        data = {"companions": listings, "routes": routes.companions, "warnings": routes.warnings}
        return json_reply("list", data | {"caught": caught})
    width = max(len(visible(listing["name"])) for listing in listings)
    lines = [line for listing in listings for line in _lines(listing, width)]
    lines += ["", "`workbench exec` routes these, and knows other tools by their output:"]
    lines += _route_lines(routes)
    lines += ["", "An agent's shell catches those, and more. Tasks and scripts go by a word:"]
    lines += [_row(kind, max(map(len, caught)), ", ".join(each)) for kind, each in caught.items()]
    return Reply(0, "\n".join([*lines, "", "Start your own: workbench new NAME", ""]))


def _caught(project: Project) -> dict[str, list[str]]:
    commands = (words for words in table.OTHER_COMMANDS if route(words, project.routes).is_caught)
    return {
        "commands": sorted(map(" ".join, commands)),
        "runners": sorted(name for name in table.RUNNERS if project.routes.get((name,), True)),
        "tasks": sorted(table.TASK_PARTS),
        "scripts": sorted(table.SCRIPT_PARTS),
        "launchers": sorted(table.LAUNCHERS),
    }


def _route_lines(routes: RouteTable) -> list[str]:
    labels = {name: name or "(left alone)" for name in routes.companions.values()}
    width = max(map(len, labels.values()))
    lines = [_row(labels[name], width, ", ".join(routes.commands_of(name))) for name in labels]
    return [*lines, "", *map(visible, routes.warnings)] if routes.warnings else lines


def _row(name: str, width: int, text: str) -> str:
    """On a terminal the text wraps within its column. Elsewhere it is one line, for grep."""
    start = f"{visible(name):<{width}}  "
    columns = shutil.get_terminal_size().columns
    if not os.isatty(1) or columns - len(start) < _NARROWEST_COLUMN or not text:
        return start + visible(text)
    wrapper = TextWrapper(columns, start, " " * (len(start) + 4), break_on_hyphens=False)
    return wrapper.fill(visible(text))


def _declared(name: str, definition: Definition) -> Listing:
    members = [member for node in definition.lineage for member in node.body]
    return {
        "name": name,
        "kind": definition.kind,
        "summary": definition.summary,
        "parameters": _declared_parameters(members),
        "program": _declared_program(members),
        "installed": None,
        "problem": None,
    }


def _declared_parameters(members: list[ast.stmt]) -> list[Listing]:
    for member in members:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            given = member.args
            unset = [None] * (len(given.args) - len(given.defaults))
            pairs = zip(
                [*given.args, *given.kwonlyargs],
                [*unset, *given.defaults, *given.kw_defaults],
                strict=False,
            )
            return [
                _parameter(each.arg, None, ast.unparse(default) if default else None)
                for each, default in pairs
                if each.arg != "self"
            ]
    return []


def _declared_program(members: list[ast.stmt]) -> str | None:
    for member in members:
        match member:
            case ast.Assign([ast.Name("command")]) | ast.AnnAssign(ast.Name("command")):
                match member.value:
                    case ast.Tuple([ast.Constant(str(word)), *_]):
                        return word
                    case ast.List([ast.Constant(str(word)), *_]):
                        return word
                return None
    return None


def _loaded(name: str) -> Listing:
    try:
        loaded = load(name)
    except (InvalidRequest, LoadFailed) as error:
        return {"problem": str(error)}
    parameters = [
        _parameter(each.name, each.expects, None if each.required else repr(each.default))
        for each in parameters_of(loaded.cls)
    ]
    program = next(map(str, getattr(loaded.cls, "command", ())), None)
    return {"summary": loaded.summary, "parameters": parameters, "program": program}


def _loaded_apart(name: str) -> Listing:
    """In a process for each, so that one that hangs or exits cannot hide the rest."""
    with supervising(lambda _: _loaded(name), _LOADING_SECONDS) as child:
        try:
            listing: Listing = child.result()
        except ChildLost as lost:
            if lost.signal:
                raise KeyboardInterrupt from None
            return {"problem": lost.cause}
    return listing


def _parameter(name: str, takes: str | None, default: str | None) -> Listing:
    """`default` is written as in Python."""
    return {"name": name, "takes": takes, "default": default, "required": default is None}


def _lines(listing: Listing, width: int) -> list[str]:
    marks = [] if listing["kind"] == "companion" else [listing["kind"]]
    if listing["program"]:
        marks.append(f"{listing['program']}: {'' if listing['installed'] else 'not '}installed")
    notes = [listing["summary"] + "".join(f" [{mark}]" for mark in marks)]
    for each in listing["parameters"]:
        default = "required" if each["required"] else f"default {each['default']}"
        takes = f"{each['takes']}; " if each["takes"] else ""
        notes.append(f"  --param {each['name']}: {takes}{default}")
    if listing["problem"]:
        notes.append(f"  Does not load: {listing['problem']}")
    return [_row(listing["name"], width, notes[0]), *(_row("", width, n) for n in notes[1:])]


def new_command(parser: Parser) -> Reply:
    parser.add_argument("name", metavar="NAME", help="the file will be companions/NAME.py")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--shape", choices=SHAPES, help="for a compiler or linter, or a test runner")
    start.add_argument("--from", dest="source", metavar="BUILTIN", help="start from a copy of it")
    parser.examples(
        "workbench new make-warnings",
        "workbench new javac --shape diagnostics",
        "workbench new todos --from rg-search",
    )
    arguments = parser.parse()

    source = arguments.shape or arguments.source
    path = scaffold(arguments.name, source)
    return Reply(0, f"Wrote {path}. Try it:\n  {next_command(path, source)}\n")
