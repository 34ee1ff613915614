"""Helpers for tests that drive the real command line and real processes."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
WORKBENCH = [sys.executable, "-P", "-m", "workbench"]


def workbench(*words, env=None, **options):
    """Run the command line in a process of its own. Output is bytes."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [*WORKBENCH, *map(str, words)],
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=120,
        **options,
    )


def envelope(*words, **options):
    """The one JSON document that a command prints."""
    finished = workbench(*words, **options)
    assert b"Traceback" not in finished.stderr, finished.stderr.decode()
    return json.loads(finished.stdout)


def python(code):
    """The words of a native command that runs `code`."""
    return [sys.executable, "-c", textwrap.dedent(code)]


def write_companion(path, source):
    """Write a companion's file, with the public API already imported."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("from engine import *\n" + textwrap.dedent(source))
    return path


def wait_for(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)
    return value


def is_running(pid):
    """A zombie is not running."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
