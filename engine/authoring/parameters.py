"""A companion's parameters: the keywords of its `__init__`, converted from text to their types."""

import enum
import inspect
import types
import typing
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from engine.result.errors import InvalidRequest

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}


class Parameter(NamedTuple):
    name: str
    type: Any
    default: object
    required: bool

    @property
    def expects(self) -> str:
        """What it takes, in words."""
        return _describe(self.type)


def parameters_of(cls: type[Any]) -> list[Parameter]:
    if not inspect.isfunction(cls.__init__):  # nobody wrote one
        return []
    found = []
    for parameter in inspect.signature(cls).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            required = parameter.default is parameter.empty
            default = None if required else parameter.default
            found.append(Parameter(parameter.name, _type_of(parameter, cls), default, required))
    return found


def keywords_for(cls: type, given: Mapping[str, object]) -> dict[str, object]:
    """Text is converted to the parameter's type; a value from Python is passed as it is."""
    parameters = {parameter.name: parameter for parameter in parameters_of(cls)}
    keywords = {}
    for spelling, value in given.items():
        parameter = parameters.get(str(spelling).replace("-", "_"))
        if parameter is None:
            known = f"It takes {', '.join(parameters)}." if parameters else "It takes none."
            raise InvalidRequest(f"{cls.__name__} has no parameter {spelling!r}. {known}")
        try:
            converted = _convert(value, parameter.type) if isinstance(value, str) else value
        except Exception:  # the type may be the author's own
            raise InvalidRequest(
                f"The parameter {parameter.name} takes {parameter.expects}, not {value!r}."
            ) from None
        keywords[parameter.name] = converted
    for name, parameter in parameters.items():
        if parameter.required and name not in keywords:
            raise InvalidRequest(f"{cls.__name__} needs a parameter: add --param {name}=VALUE.")
    return keywords


def _type_of(parameter: inspect.Parameter, cls: type[Any]) -> Any:
    kind = parameter.annotation
    if isinstance(kind, str):
        try:
            kind = eval(kind, cls.__init__.__globals__)
        except Exception:  # it is meant only for type checkers
            kind = parameter.empty
    if typing.get_origin(kind) is typing.Annotated:
        kind = typing.get_args(kind)[0]
    if kind is parameter.empty:
        return type(parameter.default) if isinstance(parameter.default, int | float) else str
    return kind


def _choices(kind: Any) -> dict[str, object]:
    if typing.get_origin(kind) is typing.Literal:
        return {str(choice): choice for choice in typing.get_args(kind)}
    if isinstance(kind, enum.EnumType):
        return {str(member.value): member for member in typing.cast(type[enum.Enum], kind)}
    return {}


def _alternatives(kind: Any) -> list[Any]:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        return [member for member in typing.get_args(kind) if member is not types.NoneType]
    return []


def _collection(kind: Any) -> type[Any] | None:
    origin = typing.get_origin(kind) or kind
    if origin in (Sequence, Collection, Iterable):
        return tuple
    return origin if origin in (list, tuple, set, frozenset) else None


def _convert(text: str, kind: Any) -> object:
    if alternatives := _alternatives(kind):
        for alternative in alternatives[:-1]:
            try:
                return _convert(text, alternative)
            except (ValueError, LookupError):
                continue
        return _convert(text, alternatives[-1])
    if choices := _choices(kind):
        folded = {name.lower(): choice for name, choice in choices.items()}
        return choices[text] if text in choices else folded[text.strip().lower()]
    if collection := _collection(kind):
        member = next(iter(typing.get_args(kind)), str)
        parts = filter(None, map(str.strip, text.split(",")))
        return collection(_convert(part, member) for part in parts)
    if kind is bool:
        return _TRUTHS[text.strip().lower()]
    if kind is bytes:
        return text.encode("utf-8", "surrogateescape")
    return text if kind in (Any, object) else kind(text)


def _describe(kind: Any) -> str:
    if alternatives := _alternatives(kind):
        return " or ".join(map(_describe, alternatives))
    if choices := _choices(kind):
        return "one of " + ", ".join(choices)
    if _collection(kind):
        return "values separated by commas"
    words = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    return words.get(kind) or f"a {getattr(kind, '__name__', kind)}"
