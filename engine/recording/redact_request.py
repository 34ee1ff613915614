"""Takes the secrets out of a request, for a fixture or a kept run."""

import re
from collections import Counter
from collections.abc import Sequence

from engine.execution.request import Expression, Request
from engine.redaction.arguments import redacted_arguments
from engine.redaction.names import is_secret_name
from engine.redaction.spans import REDACTED
from engine.redaction.stream import redacted_word


def redacted_request(request: Request, secrets: frozenset[str], counts: Counter[str]) -> Request:
    """The request with no secret and no environment. `counts` is told what changed."""
    args = counted_arguments(request.args, secrets, counts)
    params = dict(request.options.params)
    for name, value in params.items():
        if isinstance(value, str) and value:
            params[name] = REDACTED if is_secret_name(name) else redacted_word(value, secrets)
            counts["parameter"] += params[name] != value
    options = request.options._replace(params=params, env={}, cwd=None, stdin=None)
    options = options._replace(
        program=options.program and counted_arguments(options.program, secrets, counts),
        filter=_expression(options.filter, secrets, counts),
        map=_expression(options.map, secrets, counts),
    )
    return request._replace(args=args, options=options)


def _expression(
    expression: Expression | None, secrets: frozenset[str], counts: Counter[str]
) -> Expression | None:
    """Only what is quoted: `{secret: Name}` is syntax, and must still compile."""
    if not isinstance(expression, str):
        return expression
    quoted = r"""(['"`])(.*?)\1"""
    clean = re.sub(
        quoted, lambda match: match[1] + redacted_word(match[2], secrets) + match[1], expression
    )
    counts["expression"] += clean != expression
    return clean


def counted_arguments(
    args: Sequence[str], secrets: frozenset[str], counts: Counter[str]
) -> tuple[str, ...]:
    clean = redacted_arguments(args, secrets)
    counts["argument"] += sum(map(str.__ne__, args, clean))
    return clean
