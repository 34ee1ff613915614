"""Recognises a command that does not end by itself: a watcher, a server, or one that prompts."""

import re
from collections.abc import Sequence

_ANY_TOOL = ("--watch", "--watchAll", "--watch-all")
_GRADLE = ("-t", "--continuous")
_OPTIONS = {
    "tsc": ("-w",),
    "vitest": ("-w", "--ui"),
    "ruff": ("-w",),
    "pytest": ("-f", "--looponfail", "--pdb", "--trace"),
    "jest": ("--inspect-brk",),
    "gradle": _GRADLE,
    "gradlew": _GRADLE,
}
# These run whatever a target's author wrote, so its name is the only sign.
_TASK_RUNNERS = ("make", "gmake", "ninja", "cmake", "mvn", "mvnw", "gradle", "gradlew")
_ENDLESS_TARGET = (
    r"(?:[\w:-]*[:_-])?(?:watch|serve|server|runserver|livehtml|bootRun)(?:[:_-][\w:-]*)?"
    r"|(?:[\w-]*:|run-|start-)?dev|start|[\w-]*:run"
)


def watch_word(tool: str, args: Sequence[str]) -> str | None:
    """The argument that keeps the tool running, if there is one."""
    options = (*_ANY_TOOL, *_OPTIONS.get(tool, ()))
    for word in args:
        option, _, value = word.partition("=")
        if tool == "tsc":  # it reads its options in any letter case
            option = option.lower()
        if option in options and value != "false":
            return word
        if tool in _TASK_RUNNERS and re.fullmatch(_ENDLESS_TARGET, word):
            return word
    return None
