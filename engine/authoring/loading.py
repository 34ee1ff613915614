"""Finds a companion, task or transform by name or by path, and refuses one that cannot work.

A bare name is a built-in, an entry point, or a file in the companions/ of a trusted project.
"""

import functools
import importlib
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from engine.authoring.companion import Companion, Task, Transform
from engine.authoring.names import built_in_names, entry_points, no_such_name, resolve
from engine.authoring.neighbours import beside
from engine.result.errors import InvalidRequest
from engine.result.fault import Fault, LoadFailed
from engine.result.limits import MAX_ITEMS

_BASES = (Companion, Task, Transform)
_BUILT_INS = "engine.companions"
# Flags of a code object. `inspect` names them, but is slow to import.
_GENERATOR_FLAG, _ASYNC_FLAGS = 0x20, 0x80 | 0x200
_REQUIRED = {Companion: (), Task: ("body",), Transform: ("recognizes", "transform")}
_HOOKS = _REQUIRED | {Companion: ("argv", "on_record", "on_block", "parse")}  # and `summarize`


class Loaded(NamedTuple):
    name: str
    cls: type[Any]

    @property
    def summary(self) -> str:
        """The first line of the nearest docstring that an author wrote."""
        for cls in self.cls.__mro__:
            doc = (cls.__doc__ or "").strip()
            generated = doc.startswith(f"{cls.__name__}(")  # a dataclass's signature
            if doc and not generated and issubclass(cls, _BASES) and cls not in _BASES:
                return doc.splitlines()[0]
        return self.name

    @property
    def default_max_items(self) -> int:
        wanted = getattr(self.cls, "default_max_items", None)
        try:
            limit = MAX_ITEMS._replace(name=f"{self.cls.__name__}.default_max_items")
            return MAX_ITEMS.default if wanted is None else limit.check(wanted)
        except InvalidRequest as error:
            raise LoadFailed(str(error)) from None

    @property
    def file(self) -> str | None:
        return getattr(sys.modules.get(self.cls.__module__), "__file__", None)


def split_path(companion: str) -> tuple[str, str] | None:
    """The file and the class (or "") of `path.py[:Class]`. None for a bare name."""
    path, _, class_name = companion.rpartition(":")
    if path.lower().endswith(".py") and class_name.isidentifier():
        return path, class_name
    return (companion, "") if companion.lower().endswith(".py") else None


def name_of(companion: object) -> str:
    """The companion's name or its file's stem, without loading it."""
    if isinstance(companion, type):
        if companion.__module__.startswith(_BUILT_INS):
            return companion.__module__.rpartition(".")[2].replace("_", "-")
        file = getattr(sys.modules.get(companion.__module__), "__file__", None)
        return name_of(file) if file else companion.__name__
    if isinstance(companion, str) and (located := split_path(companion)):
        return os.path.basename(located[0])[: -len(".py")]
    return companion if isinstance(companion, str) else type(companion).__name__


def load(companion: str | type) -> Loaded:
    """Raises InvalidRequest if there is no such thing, and LoadFailed if its code is at fault."""
    if isinstance(companion, type):
        cls = companion
    elif not isinstance(companion, str):
        raise InvalidRequest(
            f"Give a companion's name, path or class, not a {type(companion).__name__} object: "
            "each run makes its own instance. Pass its arguments as params."
        )
    elif located := split_path(resolve(companion)):
        path, class_name = located
        source = _read(path)
        cls = _choose(_importing(path, lambda: _execute(path, source)), class_name, path)
    elif companion in built_in_names():
        module = f"{_BUILT_INS}.{companion.replace('-', '_')}"
        cls = _choose(_importing(companion, lambda: importlib.import_module(module)), "", companion)
    elif companion in (installed := entry_points()).names:
        found = _importing(companion, installed[companion].load)
        cls = _choose(found, "", companion) if isinstance(found, ModuleType) else found
    else:
        raise InvalidRequest(no_such_name(companion))
    _check(cls)
    return Loaded(name_of(companion), cls)


def overrides(cls: type, hook: str) -> bool:
    return any(hook in vars(parent) for parent in cls.__mro__ if parent not in _BASES)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise LoadFailed(f"Cannot read the companion {path}: {cause}. Check the path.") from None


def _importing(label: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        fault = Fault.of(error, f"Loading {os.path.basename(label)}")
        line = f" (line {fault.place.line})" if fault.place and not fault.interrupted else ""
        raise LoadFailed(fault.sentence + line, fault) from None


def _execute(path: str, source: bytes) -> ModuleType:
    """Run the file afresh. Cached bytecode would miss a same-size edit within one second."""
    path = os.path.abspath(path)
    # The same name in every process: it shows in pickles and in error messages.
    module = ModuleType(f"companion_{zlib.crc32(os.fsencode(path)):08x}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses and pickle look classes up there
    with beside(path):
        exec(_compile(path, source), vars(module))
    return module


@functools.lru_cache(maxsize=64)
def _compile(path: str, source: bytes) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _choose(module: ModuleType, class_name: str, label: str) -> type:
    found = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, _BASES) and value not in _BASES
    }
    if class_name in found:
        return found[class_name]
    own = {cls for cls in found.values() if cls.__module__ == module.__name__}
    leaves = [cls for cls in own if own.isdisjoint(cls.__subclasses__())]
    if len(leaves) == 1 and not class_name:
        return leaves[0]
    if not own:
        raise LoadFailed(f"{label} defines no subclass of Companion, Task or Transform.")
    names = sorted(cls.__name__ for cls in own)
    problem = f"has no class {class_name}" if class_name else "defines several classes"
    raise LoadFailed(
        f"{label} {problem}. Choose one of {', '.join(names)}, as in "
        f"{os.path.basename(label)}:{names[0]}"
    )


def _check(cls: Any) -> None:
    if not isinstance(cls, type) or not issubclass(cls, _BASES):
        raise LoadFailed(f"{cls!r} is not a subclass of Companion, Task or Transform.")
    name = cls.__name__
    base = next(base for base in _BASES if issubclass(cls, base))
    for hook in _REQUIRED[base]:
        if not overrides(cls, hook):
            raise LoadFailed(f"{name} must define {hook}().")
    for hook in (*_HOOKS[base], "summarize"):
        flags = getattr(getattr(getattr(cls, hook, None), "__code__", None), "co_flags", 0)
        if flags & _ASYNC_FLAGS:
            raise LoadFailed(f"{name}.{hook} is a coroutine and would never run. Remove `async`.")
        if hook != "body" and flags & _GENERATOR_FLAG:
            raise LoadFailed(
                f"{name}.{hook} is a generator and would never run. Update self or return a "
                "value instead of yielding."
            )
    if (pattern := getattr(cls, "recognized_by", None)) is not None:
        _check_pattern(cls, pattern)
    if overrides(cls, "on_record") and overrides(cls, "on_block"):
        raise LoadFailed(f"{name} defines both on_record and on_block. Keep one.")
    if base is Companion and (stray := _misnamed_hook(cls)):
        raise LoadFailed(
            f"{name}.{stray} would never be called, and would seem to find nothing. "
            "Name it on_record, or on_block."
        )


def _check_pattern(cls: type, pattern: object) -> None:
    if not isinstance(pattern, str):
        raise LoadFailed(f"{cls.__name__}.recognized_by must be a string, and not compiled.")
    if not cls.__module__.startswith(_BUILT_INS):  # compiling theirs would slow every run
        try:
            re.compile(pattern)
        except re.error as error:
            why = f"{cls.__name__}.recognized_by is no regular expression: {error}."
            raise LoadFailed(why) from None


def _misnamed_hook(cls: type) -> str | None:
    """A method that is named nearly like a streaming hook, where there is none, and is not used."""
    if overrides(cls, "on_record") or overrides(cls, "on_block"):
        return None
    members = {name: m for parent in cls.__mro__[::-1] for name, m in vars(parent).items()}
    methods = {name: m for name, m in members.items() if isinstance(m, FunctionType)}
    for name in sorted(methods.keys() - names_used_by(methods.values()) - vars(Companion).keys()):
        from difflib import get_close_matches  # most classes have no unused method

        if get_close_matches(name.lower(), ("on_record", "on_block", "on_line"), cutoff=0.85):
            return name
    return None


def names_used_by(functions: Iterable[FunctionType]) -> set[str]:
    """The attributes and globals that their code mentions."""
    return {name for function in functions for name in _names_in(function.__code__)}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
