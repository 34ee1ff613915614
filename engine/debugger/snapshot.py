"""Copies and measures a companion's state. A copy is good only within the process that made it."""

import io
import pickle
from types import FunctionType, ModuleType
from typing import Any

from engine.authoring.shapes.diagnostics import Diagnostics
from engine.authoring.shapes.shape import Shape
from engine.authoring.shapes.testing import TestReport
from engine.causes.finder import CauseFinder
from engine.result.preview import Preview

_shared: dict[int, object] = {}


def _shared_object(key: int) -> object:
    return _shared[key]


class _Freezer(pickle.Pickler):
    """Passes by reference what has no state of its own, so that `defaultdict(lambda: 0)`, a local
    class and a sentinel all survive. A closure may hold state, and is left for pickle to refuse."""

    def reducer_override(self, value: Any) -> Any:
        is_class = isinstance(value, type) and value.__module__ != "builtins"
        is_lambda = isinstance(value, FunctionType) and "<" in value.__qualname__
        is_sentinel = type(value) is object or isinstance(value, ModuleType)
        if is_class or is_sentinel or (is_lambda and not value.__closure__):
            _shared[id(value)] = value
            return _shared_object, (id(value),)
        return NotImplemented


class _Scale(_Freezer):
    def reducer_override(self, value: Any) -> Any:
        is_bounded = isinstance(value, Preview | CauseFinder)
        return (tuple, ()) if is_bounded else super().reducer_override(value)


def freeze(value: object, pickler: type[pickle.Pickler] = _Freezer) -> bytes | None:
    """None if `value` holds something that cannot be copied, such as a generator or a file."""
    file = io.BytesIO()
    try:
        pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception:
        return None
    return file.getvalue()


def thaw(frozen: bytes) -> Any:
    """None if the author's classes cannot be rebuilt from it."""
    try:
        return pickle.loads(frozen)
    except Exception:
        return None


def attributes(companion: object) -> dict[str, Any]:
    slots = (name for cls in type(companion).__mro__ for name in vars(cls).get("__slots__", ()))
    filled = {name: getattr(companion, name) for name in slots if hasattr(companion, name)}
    return filled | getattr(companion, "__dict__", {})


def shape_attributes(companion: object) -> set[str]:
    """The names that its shape declares, if it has one."""
    shapes = (cls for cls in type(companion).__mro__ if cls in (Shape, Diagnostics, TestReport))
    names = ((cls, name) for cls in shapes for name in cls.__annotations__)
    return {f"_{cls.__name__}{name}" if name.startswith("__") else name for cls, name in names}


def state_size(companion: object, previews: bool = True) -> int:
    """In bytes. Previews and cause finders fill up and stop, so a test for growth skips them."""
    pickler = _Freezer if previews else _Scale
    values = attributes(companion).values()
    return sum(len(freeze(value, pickler) or repr(value)) for value in values)
