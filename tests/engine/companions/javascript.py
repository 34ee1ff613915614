"""Small projects for the tests of the JavaScript tools."""

import json
import textwrap

from engine.execution.context import live_context
from engine.execution.request import Options, Request
from engine.execution.runner import execute


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def run_in(folder, companion, *args, **options):
    """The result of a real run, and its output for people."""
    options, blocks = Options().updated({"cwd": str(folder), "max_items": 100, **options}), []
    context = live_context()._replace(on_output=blocks.append)
    result = execute(Request(companion, args, options), context)
    return result, b"".join(block.data for block in blocks).decode()


def failure_of(result):
    """Why a run failed, given that it has no counts."""
    assert not result.data["Complete"]
    return result.error["Message"]
