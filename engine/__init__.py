"""Run a native command and reduce its output to an envelope that says what it left out.

These names are the whole public API. The modules below this one may change between releases.
A name's module is imported when the name is first used, so each command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

_MODULES = {
    "Block": "authoring.companion",
    "Capture": "authoring.companion",
    "CauseFinder": "causes.finder",
    "Companion": "authoring.companion",
    "Diagnostics": "authoring.shapes.diagnostics",
    "InvalidRequest": "result.errors",
    "Preview": "result.preview",
    "REPORT_PIPE": "authoring.report_pipe",
    "Record": "authoring.companion",
    "Result": "result.result",
    "RunHandle": "isolation.isolated_run",
    "Task": "authoring.companion",
    "TestReport": "authoring.shapes.testing",
    "Transform": "authoring.companion",
    "Unsupported": "result.errors",
    "append_bounded": "result.clipping",
    "counted": "result.clipping",
    "flags_in": "authoring.flags",
    "gap_for": "result.clipping",
    "render": "envelope.formats",
    "run": "execution.runner",
    "run_transform": "execution.transform_run",
    "start": "isolation.isolated_run",
}

if TYPE_CHECKING:
    from engine.authoring.companion import Block as Block
    from engine.authoring.companion import Capture as Capture
    from engine.authoring.companion import Companion as Companion
    from engine.authoring.companion import Record as Record
    from engine.authoring.companion import Task as Task
    from engine.authoring.companion import Transform as Transform
    from engine.authoring.flags import flags_in as flags_in
    from engine.authoring.report_pipe import REPORT_PIPE as REPORT_PIPE
    from engine.authoring.shapes.diagnostics import Diagnostics as Diagnostics
    from engine.authoring.shapes.testing import TestReport as TestReport
    from engine.causes.finder import CauseFinder as CauseFinder
    from engine.envelope.formats import render as render
    from engine.execution.runner import run as run
    from engine.execution.transform_run import run_transform as run_transform
    from engine.isolation.isolated_run import RunHandle as RunHandle
    from engine.isolation.isolated_run import start as start
    from engine.result.clipping import append_bounded as append_bounded
    from engine.result.clipping import counted as counted
    from engine.result.clipping import gap_for as gap_for
    from engine.result.errors import InvalidRequest as InvalidRequest
    from engine.result.errors import Unsupported as Unsupported
    from engine.result.preview import Preview as Preview
    from engine.result.result import Result as Result
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'engine' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"engine.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
