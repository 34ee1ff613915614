"""What a command has to say, and how it still says it when something goes wrong."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import orjson

from engine import codes
from engine.clipping import escape_undecodable
from engine.data import plain_data
from engine.envelope.agentout import snake_case
from engine.envelope.formats import DEFAULT_FORMAT
from engine.envelope.ladder import DEFAULT_NAMESPACE
from engine.envelope.pin import Pin
from engine.errors import FixtureError, InvalidRequest
from engine.execution.outcome import Failure, Subject, not_run
from engine.loading import name_of
from engine.options import Options
from engine.redaction.secrets import Redactor, environment_secrets
from engine.result import Result
from engine.version import __version__
from workbench.cli.parser import Arguments
from workbench.supervisor import Lost, supervise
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
    writable = plain_data(envelope, text=lambda text, _: escape_undecodable(text)).value
    status = (failure.exit_status or codes.STATUS_FAILED) if failure else 0
    return Reply(status, orjson.dumps(writable).decode() + "\n")


def failure_reply(command: str, words: list[str], failure: Failure) -> Reply:
    """A failure in the form that the caller asked for, as far as their words can be read."""
    secrets = environment_secrets(os.environ)
    if command in _ENVELOPE_COMMANDS:
        name = name_of(words[0]) if words and not words[0].startswith("-") else command
        subject = Subject(name, name, Options(), secrets, math.inf)
        return envelope_reply(not_run(subject, failure), _best_pin(words))
    failure = failure._replace(message=Redactor(secrets).clean(failure.message))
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
    if isinstance(answer, Lost):
        return failure_reply(arguments.command, arguments.words, _failure_of(answer, arguments))
    return Reply(*answer)


def _failure_of(lost: Lost, arguments: Arguments) -> Failure:
    if lost.signal:
        return Failure(codes.CANCELLED, lost.cause, codes.STATUS_SIGNAL_BASE + lost.signal)
    if arguments.command not in _ENVELOPE_COMMANDS:
        return Failure(codes.PARSER_FAILED, lost.cause, codes.STATUS_FAILED)
    if lost.timed_out:
        return Failure(codes.TIMEOUT, lost.cause, codes.STATUS_TIMEOUT, codes.TIMEOUT)
    return Failure(codes.PARSER_FAILED, lost.cause, reason=codes.UNRECOGNIZED_FORMAT)


def _best_pin(words: list[str]) -> Pin:
    flat = [part for word in words for part in word.split("=", 1)]
    given = dict(pairwise(flat))
    pin = Pin.of(DEFAULT_FORMAT)
    with suppress(ValueError):
        namespace = given.get("--namespace", DEFAULT_NAMESPACE)
        pin = Pin.of(given.get("--format", DEFAULT_FORMAT), None, namespace)
        pin = Pin.of(pin.format, int(given.get("--budget", "").replace(",", "_")), namespace)
    return pin
