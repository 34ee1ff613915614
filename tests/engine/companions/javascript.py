"""Small projects for the tests of the JavaScript tools."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

from engine import run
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


def path_with(tools):
    """PATH with the "older" or "newer" set of .ci/javascript-tools first, or as it is for None."""
    if tools is None:
        return os.environ["PATH"]
    if not (folder := Path(sys.prefix, tools, "node_modules", ".bin")).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run .ci/javascript-tools")
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def read(companion, text, folder, **options):
    """The result for saved output."""
    (folder / "saved.log").write_bytes(text.encode())
    return run(companion, input=folder / "saved.log", max_items=100, **options)
