"""An author's values: copied, measured, put in words, and compared with what they were before.

A copy is good only within the process that made it.
"""

import io
import pickle
import re
import reprlib
import traceback
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from engine.authoring.companion import Block, Capture, Record
from engine.authoring.shapes.diagnostics import Diagnostics
from engine.authoring.shapes.shape import Shape
from engine.authoring.shapes.testing import TestReport
from engine.causes.finder import CauseFinder
from engine.redaction.secrets import Redactor, Search
from engine.result.data import plain_data, redacted_data
from engine.result.fault import Fault, Frame
from engine.result.preview import Preview

_shared: dict[int, object] = {}
_LARGE = 500  # members; past this a container is told apart by its size and its end
_MOST_PARTS = 6
_CONTAINERS = (dict, list, set, deque)
_MOST_MEMBERS = 200  # of a value that is opened
_LINE_CHARACTERS = 2000

MemberPath = tuple[str, ...]  # an attribute's name, then the label of each member on the way in
Locals = dict[str, str]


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


class _FreezerWithoutPreviews(_Freezer):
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


def state_size(companion: object) -> int:
    return sum(map(size_of, attributes(companion).values()))


def size_of(value: object, previews: bool = True) -> int:
    """In bytes. Previews and cause finders fill up and stop, so a test for growth skips them."""
    return len(freeze(value, _Freezer if previews else _FreezerWithoutPreviews) or repr(value))


class _Brief(reprlib.Repr):
    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """In the author's order, where reprlib would sort the keys."""
        shown = islice(x.items(), self.maxdict if level > 0 else 0)
        pairs = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in shown]
        return "{" + ", ".join([*pairs, "..."] if len(x) > len(pairs) else pairs) + "}"

    def repr_instance(self, x: object, level: int) -> str:
        """By its text or its attributes, where it would show only its address."""
        if _defines(x, "__repr__"):
            return super().repr_instance(x, level)
        if _defines(x, "__str__"):
            return self.repr1(_text_of(x), level)
        return f"{type(x).__name__} {self.repr1(attributes(x), level)}"


_brief = _Brief()
_brief.maxstring = _brief.maxother = 120
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = _brief.maxdeque = 8
_brief.maxlevel = 3


class Member(NamedTuple):
    """A line in the outline of an attribute that is opened."""

    path: MemberPath  # empty for a line of a string
    depth: int
    text: str
    opens: bool


class Attribute(NamedTuple):
    name: str
    value: str
    old: str | None = None  # set exactly when the record changed it; empty for a new member
    parts: tuple["Attribute", ...] = ()  # the members of a container that are new or changed
    opens: bool = False
    members: tuple[Member, ...] = ()  # if it is opened


class Picture(NamedTuple):
    """One attribute at one moment, sharing nothing that the next record could change."""

    unchanged: Attribute  # as it is shown if the record did not change it
    fingerprint: object
    parts: dict[str, str]


def fingerprint(value: Any) -> object:
    """Equal for equal values, and cheap enough to take after every record."""
    if value is None or isinstance(value, str | int | bytes):
        return type(value), value
    if isinstance(value, Preview):
        return value.total, len(value)
    if isinstance(value, list | deque) and len(value) > _LARGE:
        return len(value), fingerprint(value[-1])
    if isinstance(value, Set) and len(value) > _LARGE:
        return len(value)
    return freeze(value) or _brief.repr(value)


def fingerprints(companion: object, without: Collection[str] = ()) -> dict[str, object]:
    named = attributes(companion).items()
    return {name: fingerprint(value) for name, value in named if name not in without}


def has_changed(before: dict[str, object], after: dict[str, object], companion: object) -> bool:
    """Emptying a private attribute does not count: it only closes what earlier records began."""
    if before == after:
        return False
    private = {name: value for name, value in attributes(companion).items() if name[0] == "_"}
    emptied = {name for name, value in private.items() if type(value) in _CONTAINERS and not value}
    return any(before.get(name) != after.get(name) for name in {*before, *after} - emptied)


def weight(taken: dict[str, object]) -> int:
    """How many bytes were copied to take these fingerprints."""
    return sum(len(each) for each in taken.values() if isinstance(each, bytes))


def pictures(companion: object, opened: Collection[MemberPath] = ()) -> dict[str, Picture]:
    taken = {}
    for name, value in _authors_state(companion).items():
        members = tuple(_outline(value, (name,), opened))
        attribute = Attribute(name, _describe(value), opens=_opens(value), members=members)
        taken[name] = Picture(attribute, fingerprint(value), _parts(value))
    return taken


def compare(before: dict[str, Picture], after: dict[str, Picture]) -> Iterator[Attribute]:
    for name in before | after:
        unset = Picture(Attribute(name, "(unset)"), object(), {})
        old, new = before.get(name, unset), after.get(name, unset)
        if old.fingerprint == new.fingerprint:
            yield new.unchanged
            continue
        parts = (
            Attribute(key, new.parts[key], old.parts.get(key, ""))
            for key in new.parts
            if old.parts.get(key) != new.parts[key]
        )
        changes = tuple(islice(parts, _MOST_PARTS))
        yield new.unchanged._replace(old=old.unchanged.value, parts=changes)


def _authors_state(companion: object) -> dict[str, Any]:
    """Its attributes, less those that are private to its shape."""
    hidden = {name for name in shape_attributes(companion) if name.startswith("_")}
    state = {name: value for name, value in attributes(companion).items() if name not in hidden}
    if isinstance(companion, TestReport) and (totals := attributes(companion).get("_totals")):
        state["totals"] = totals
    return state


def _describe(value: Any) -> str:
    if isinstance(value, Preview):
        return f"{len(value):,} of {value.total:,}"
    if isinstance(value, Mapping):
        shown = _brief.repr(dict(islice(value.items(), _brief.maxdict + 1)))
        return shown if len(value) <= _brief.maxdict else f"{len(value):,} keys: {shown}"
    if isinstance(value, list | deque | Set) and len(value) > _brief.maxlist:
        return f"{len(value):,} items: {_brief.repr(list(islice(value, _brief.maxlist + 1)))}"
    return _brief.repr(value)


def _parts(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        members = islice(value.items(), _LARGE)
        return {f"[{_brief.repr(key)}]": _brief.repr(member) for key, member in members}
    if isinstance(value, Preview) and value.keep == "last":
        return {f"[{value.total - 1}]": _brief.repr(item) for item in list(value)[-1:]}
    if isinstance(value, Preview | list | deque):
        items = list(value) if isinstance(value, Preview) else value
        return {f"[{len(items) - 1}]": _brief.repr(items[-1])} if items else {}
    return {f".{name}": _brief.repr(member) for name, member in attributes(value).items()}


def _outline(value: Any, path: MemberPath, opened: Collection[MemberPath]) -> Iterable[Member]:
    if path not in opened:
        return
    if (text := _text_of(value)) is not None:
        for line in text.split("\n", _MOST_MEMBERS):
            yield Member((), len(path), line[:_LINE_CHARACTERS], False)
        return
    for count, (label, member) in enumerate(_members(value)):
        if count == _MOST_MEMBERS:
            yield Member((), len(path), "…", False)
            break
        yield Member((*path, label), len(path), _describe(member), _opens(member))
        yield from _outline(member, (*path, label), opened)


def _members(value: Any) -> Iterable[tuple[str, object]]:
    if isinstance(value, Mapping):
        return ((f"{_brief.repr(key)}:", member) for key, member in value.items())
    if isinstance(value, Preview | list | tuple | deque | Set):
        labels = getattr(value, "_fields", None) or (f"[{n}]" for n in range(len(value)))
        return zip(labels, value, strict=True)
    return () if callable(value) else attributes(value).items()


def _opens(value: Any) -> bool:
    if (text := _text_of(value)) is not None:
        return "\n" in text or len(text) > _brief.maxstring
    return any(True for _ in _members(value))


def _text_of(value: Any) -> str | None:
    """Of a string, or of an object that stands for one."""
    if isinstance(value, str) or (_defines(value, "__str__") and not _defines(value, "__repr__")):
        try:
            return str(value)
        except Exception:  # __str__ is the author's code
            return None
    return None


def _defines(value: object, method: str) -> bool:
    return any(method in vars(cls) for cls in type(value).__mro__[:-1])


def local_variables(
    error: BaseException | None, fault: Fault | None, secrets: Iterable[str]
) -> dict[Frame, Locals]:
    """Of the frames in the author's own file. `self` is left out, since it is the state."""
    if not (error and fault and fault.place):
        return {}
    file = fault.place.file
    frames = {
        Frame(file, line, frame.f_code.co_name): {
            name: _readable(value)
            for name, value in frame.f_locals.items()
            if name.isidentifier() and name != "self" and not isinstance(value, ModuleType)
        }
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == file
    }
    # A hook splits "password=…" in two, and the second half alone does not look like a secret.
    texts = (each for named in frames.values() for each in named.values() if isinstance(each, str))
    found = {text[start:end] for text in texts for start, end in Search().within_lines(text)}
    redactor = Redactor({*secrets, *found})
    return {
        frame: {name: _brief.repr(value) for name, value in redacted_data(named, redactor).items()}
        for frame, named in frames.items()
    }


def _readable(value: object) -> object:
    """As plain data, and whole: a secret that was cut short would not be recognized."""
    if isinstance(value, Record):
        return value.text
    if isinstance(value, re.Match):
        return plain_data(value.groupdict() or value.groups() or value[0])
    if isinstance(value, Block | Capture):
        fields = {"exit_code", "stdout", "stderr", "data"}
        return plain_data({name: getattr(value, name) for name in dir(value) if name in fields})
    try:
        return plain_data(value)
    except TypeError:  # an iterator, which showing would use up
        return f"<{type(value).__name__}>"
