"""What a command has to say, how that is written, and how it still is when something goes wrong."""

import json
import math
import os
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.authoring.loading import name_of
from engine.envelope.formats import DEFAULT_FORMAT, DEFAULT_NAMESPACE, Pin
from engine.envelope.rules import snake_case
from engine.execution.outcome import Failure, Invocation, not_run
from engine.execution.request import Options
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.clipping import escape_undecodable
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.result import Result
from engine.system import write_all
from engine.version import __version__
from workbench.cli.parser import Arguments, whole_number
from workbench.wording import visible

if TYPE_CHECKING:
    from engine.isolation.child import Channel

_ENVELOPE_COMMANDS = ("run", "replay", "transform")


class Reply(NamedTuple):
    status: int
    text: str | bytes = ""  # for stdout
    complaint: str = ""  # for stderr


def envelope_reply(
    result: Result, pin: Pin, run_id: str | None = None, notices: tuple[str, ...] = ()
) -> Reply:
    text = pin.fit(result, run_id, notices).printed
    return Reply(result.provenance.exit_status, text, visible(result.refusal or ""))


def json_reply(command: str, data: object, failure: Failure | None = None) -> Reply:
    """One agentout envelope about our own work, with no budget."""
    envelope: dict[str, Any] = {
        "schema": f"{DEFAULT_NAMESPACE}.{command}/v1",
        "command": command,
        "cli_version": __version__,
        "ok": failure is None,
    }
    if data is not None:
        envelope["data"] = data
    if failure:
        envelope["error"] = {"code": snake_case(failure.code), "message": failure.message}
    text = json.dumps(envelope, ensure_ascii=False, separators=(",", ":"))
    # A byte that was not UTF-8 reads \xNN, and JSON doubles that backslash.
    text = re.sub("[\ud800-\udfff]", lambda found: "\\" + escape_undecodable(found[0]), text)
    status = (failure.exit_status or codes.STATUS_FAILED) if failure else 0
    return Reply(status, text + "\n")


def failure_reply(command: str, words: list[str], failure: Failure) -> Reply:
    """A failure in the form that the caller asked for, as far as their words can be read."""
    named = words[0] if words and not words[0].startswith("-") else command
    invocation = _invocation(named, words)
    if command in _ENVELOPE_COMMANDS:
        return envelope_reply(not_run(invocation, failure), _best_pin(words))
    failure = failure._replace(message=Redactor(invocation.secrets).clean(failure.message))
    reply = json_reply(command, None, failure)
    return Reply(reply.status, reply.text if "--json" in words else "", visible(failure.message))


def supervised(arguments: Arguments, job: Callable[[], Reply], timeout: float = math.inf) -> Reply:
    """Run a job that calls an author's code. Nothing that the code does can cost the reply."""
    return supervised_run(arguments, lambda _: job(), timeout)


def supervised_run(
    arguments: Arguments,
    job: Callable[["Channel"], Reply],
    timeout: float,
    reply_to_loss: Callable[[Result, Pin], Reply] = envelope_reply,
) -> Reply:
    """The same, for a job whose messages are the steps of a task."""
    # `exec` and `show` do without these.
    from engine.isolation.child import ChildLost, supervising

    with supervising(job, timeout, getattr(arguments, "patience", math.inf)) as child:
        steps = list(child.messages())
    try:
        reply: Reply = child.result()
    except ChildLost as lost:
        from engine.isolation.isolated_run import lost_failure, lost_result  # seldom needed

        if arguments.command not in _ENVELOPE_COMMANDS:
            failure = Failure(codes.PARSER_FAILED, lost.cause, codes.STATUS_FAILED)
            failure = lost_failure(lost) if lost.signal else failure
            return failure_reply(arguments.command, arguments.words, failure)
        named = getattr(arguments, "companion", None) or arguments.command
        result = lost_result(_invocation(named, arguments.words), lost, steps)
        return reply_to_loss(result, _best_pin(arguments.words))
    except (LoadFailed, OSError) as error:
        raise InvalidRequest(str(error)) from None
    return reply


def _invocation(companion: str, words: list[str]) -> Invocation:
    given = dict(value.partition("=")[::2] for value in _values_of("--env", words))
    secrets = environment_secrets(os.environ) | environment_secrets(given)
    return Invocation(name_of(companion), name_of(companion), Options(), secrets, math.inf)


def _best_pin(words: list[str]) -> Pin:
    """As much of the envelope that was asked for as is legal."""
    namespace = [DEFAULT_NAMESPACE, *filter(None, _values_of("--namespace", words))][-1]
    pin = Pin.of(DEFAULT_FORMAT)
    for format in _values_of("--format", words):
        with suppress(InvalidRequest):
            pin = Pin.of(format, None, namespace)
    for budget in _values_of("--budget", words):
        with suppress(InvalidRequest, ArgumentTypeError):
            pin = Pin.of(pin.format, whole_number(budget), namespace)
    return pin


def _values_of(option: str, words: list[str]) -> Iterator[str]:
    """Read an option from words that the parser may have refused."""
    for previous, word in pairwise(["", *words]):
        if previous == option:
            yield word
        elif word.startswith(f"{option}="):
            yield word.partition("=")[2]


def deliver(text: str | bytes, status: int, prefix: str = "workbench:") -> int:
    """Write `text` to stdout, and return the exit status: `status`, unless that hides a failure.

    Nothing is buffered, so that a failure shows here and not at exit.
    """
    try:
        write_all(1, text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text)
    except BrokenPipeError:
        pass  # the reader has all that it wanted, as `head` does
    except OSError as error:
        tell(f"{prefix} Cannot write to stdout: {error.strerror}.")
        return status or codes.STATUS_NO_ANSWER
    return status


def tell(line: str, descriptor: int = 2) -> None:
    with suppress(OSError):
        write_all(descriptor, f"{line}\n".encode("utf-8", "backslashreplace"))
