"""What a command has to say, and how it still says it when something goes wrong."""

import math
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import orjson

from engine.authoring.loading import name_of
from engine.envelope.formats import DEFAULT_FORMAT
from engine.envelope.formats.agentout import snake_case
from engine.envelope.ladder import DEFAULT_NAMESPACE
from engine.envelope.pin import Pin
from engine.execution.outcome import Failure, Invocation, lost_run, not_run
from engine.execution.request import Options
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import codes
from engine.result.clipping import escape_undecodable
from engine.result.data import plain_data
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.result import Result, Step
from engine.version import __version__
from workbench.cli.parser import Arguments, whole_number
from workbench.supervisor import Lost, leave_word, supervise
from workbench.wording import visible

_ENVELOPE_COMMANDS = ("run", "replay", "transform")


class Reply(NamedTuple):
    status: int
    text: str = ""  # for stdout
    complaint: str = ""  # for stderr


def envelope_reply(result: Result, pin: Pin) -> Reply:
    text = pin.fit(result).text.decode() + "\n"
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
    writable = plain_data(envelope, text=lambda text, _: escape_undecodable(text))
    status = (failure.exit_status or codes.STATUS_FAILED) if failure else 0
    return Reply(status, orjson.dumps(writable).decode() + "\n")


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

    def attempt() -> tuple[int, str, str]:
        try:
            status, text, complaint = job()
        except (InvalidRequest, FixtureError) as error:
            failure = Failure(codes.INVALID_REQUEST, str(error), codes.STATUS_WRONG_CALL)
            status, text, complaint = failure_reply(arguments.command, arguments.words, failure)
        return status, text, complaint

    answer = supervise(attempt, timeout=timeout, patience=getattr(arguments, "patience", math.inf))
    return _lost_reply(answer, arguments) if isinstance(answer, Lost) else Reply(*answer)


def leave_word_of(steps: list[Step]) -> None:
    """The witness of a supervised task: its steps are reported even if its process is lost."""
    leave_word([tuple(step) for step in steps])


def _lost_reply(lost: Lost, arguments: Arguments) -> Reply:
    failure = _failure_of(lost, arguments)
    if arguments.command not in _ENVELOPE_COMMANDS:
        return failure_reply(arguments.command, arguments.words, failure)
    invocation = _invocation(getattr(arguments, "companion", arguments.command), arguments.words)
    if lost.words:
        from engine.execution.task_run import lost_task  # most runs are no task

        steps = tuple(Step(*step) for word in lost.words for step in word)
        result = lost_task(invocation, failure, steps)
    else:
        result = lost_run(invocation, failure)
    return envelope_reply(result, _best_pin(arguments.words))


def _failure_of(lost: Lost, arguments: Arguments) -> Failure:
    if lost.signal:
        return Failure(codes.CANCELLED, lost.cause, codes.STATUS_SIGNAL_BASE + lost.signal)
    if arguments.command not in _ENVELOPE_COMMANDS:
        return Failure(codes.PARSER_FAILED, lost.cause, codes.STATUS_FAILED)
    if lost.timed_out:
        return Failure(codes.TIMEOUT, lost.cause, codes.STATUS_TIMEOUT, codes.TIMEOUT)
    return Failure(codes.PARSER_FAILED, lost.cause, reason=codes.UNRECOGNIZED_FORMAT)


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
