"""Run a native command and reduce its output to an envelope that says what it left out.

This list is the whole public API. The modules below it may change between releases.
"""

from engine.companion import Block, Capture, Companion, Record
from engine.envelope.formats import render
from engine.errors import InvalidRequest, Unsupported
from engine.execution.runner import run
from engine.preview import Preview
from engine.result import Result
from engine.task import Task
from engine.transform import Transform

__all__ = [
    "Block",
    "Capture",
    "Companion",
    "InvalidRequest",
    "Preview",
    "Record",
    "Result",
    "Task",
    "Transform",
    "Unsupported",
    "render",
    "run",
]
