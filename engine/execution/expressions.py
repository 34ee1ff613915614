"""Applies a request's filter and map, which may be JMESPath expressions."""

from collections.abc import Callable
from typing import Any

from engine.execution.request import Expression, Options
from engine.result.errors import InvalidRequest
from engine.result.result import Result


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
