"""What a caller may ask for, and the filter and map that it may name."""

import codecs
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from engine.authoring.loading import name_of
from engine.result.errors import InvalidRequest
from engine.result.limits import (
    CAPTURE_LIMIT,
    DEFAULT_TIMEOUT,
    LONGEST_TIMEOUT,
    MAX_ITEMS,
    RECORD_LIMIT,
    SKIP,
    Limit,
)
from engine.result.result import Result
from engine.system import split_words

# A JMESPath expression or, from Python, a function of the data.
Expression = str | Callable[[Any], object]


class Options(NamedTuple):
    cwd: str | None = None
    env: Mapping[str, str | None] = {}
    params: Mapping[str, object] = {}
    timeout: float = DEFAULT_TIMEOUT
    max_items: int | None = None  # None leaves it to the companion
    record_limit: int | None = None  # the same
    capture_limit: int = CAPTURE_LIMIT.default
    encoding: str = "utf-8"
    stdin: str | None = None
    input: str | None = None
    exit_code: int | None = None
    filter: Expression | None = None
    map: Expression | None = None
    program: tuple[str, ...] | None = None
    skip: int = SKIP.default

    def updated(self, changes: Mapping[str, Any], max_items: Limit = MAX_ITEMS) -> "Options":
        """These options with a caller's keywords applied and checked. None changes nothing."""
        if unknown := changes.keys() - self._fields:
            raise InvalidRequest(
                f"Unknown option {min(unknown)!r}. The options are {', '.join(self._fields)}."
            )
        options = self._replace(
            **{
                name: os.fspath(value) if isinstance(value, os.PathLike) else value
                for name, value in changes.items()
                if value is not None
            }
        )
        if options.program is not None:
            options = options._replace(program=_program(options.program))
        if changes.get("max_items") is not None:
            max_items.check(options.max_items)
        options._check()
        return options

    def _check(self) -> None:
        SKIP.check(self.skip)
        CAPTURE_LIMIT.check(self.capture_limit)
        if self.record_limit is not None:
            RECORD_LIMIT.check(self.record_limit)
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise InvalidRequest(
                f"timeout must be above 0 and at most {LONGEST_TIMEOUT:,} seconds, "
                f"not {self.timeout!r}."
            )
        for name in ("env", "params"):
            if not isinstance(getattr(self, name), Mapping):
                raise InvalidRequest(f"{name} must map names to values.")
        for variable in self.env:
            if not is_variable_name(variable):
                raise InvalidRequest(f"{variable!r} cannot be the name of a variable in env.")
        for name in ("cwd", "stdin", "input"):
            path = getattr(self, name)
            if path is not None and (not isinstance(path, str) or not path or "\0" in path):
                raise InvalidRequest(f"{name} must be a path, not {path!r}.")
        check_encoding(self.encoding)
        if self.exit_code is not None:
            Limit("exit-code", 0, 0, 2**32 - 1).check(self.exit_code)
            if self.input is None:
                raise InvalidRequest("exit-code says how a saved run ended, so it needs --input.")
        if self.input is not None and self.stdin is not None:
            raise InvalidRequest("With --input no command starts, so nothing can read --stdin.")


def _program(given: object) -> tuple[str, ...]:
    """A string is split into words as a shell would split it."""
    try:
        if isinstance(given, str):
            given = split_words(given)
        words = tuple(map(os.fsdecode, given))  # type: ignore[call-overload]
    except (TypeError, ValueError):
        words = ()
    if not words:
        raise InvalidRequest(f"program must be the words of a command, not {given!r}.")
    return words


def is_variable_name(name: object) -> bool:
    return isinstance(name, str) and name != "" and "=" not in name and "\0" not in name


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)  # unlike a lookup, this also refuses codecs such as base64
        codecs.getincrementaldecoder(encoding)
    except (LookupError, TypeError, ValueError):
        raise InvalidRequest(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1252."
        ) from None


class Request(NamedTuple):
    """One thing to run: a companion or task, by name, by path or as a class."""

    companion: str | type
    args: tuple[str, ...] = ()
    options: Options = Options()

    def with_companion(self, companion: str) -> "Request":
        """Parameters and expressions stay only for a file of the same name, such as a copy."""
        if name_of(companion).replace("_", "-") == name_of(self.companion).replace("_", "-"):
            return self._replace(companion=companion)
        options = self.options._replace(params={}, filter=None, map=None)
        return Request(companion, self.args, options)


def refinement(options: Options) -> Callable[[Result], Result]:
    """Compiles both now, so that a typo is refused before any command starts."""
    keep = _function(options.filter, "filter")
    reshape = _function(options.map, "map")

    def refine(result: Result) -> Result:
        result = result.filter(keep) if keep else result
        return result.map(reshape) if reshape else result

    return refine


def _function(expression: Expression | None, option: str) -> Callable[[Any], object] | None:
    if expression is None or callable(expression):
        return expression
    import jmespath

    try:
        return jmespath.compile(expression).search
    except (ValueError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InvalidRequest(f"The {option} {expression!r} is not JMESPath: {cause}") from None
