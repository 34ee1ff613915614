"""The companion that a command is routed to, run in a child and fed the command's events.

Invariant: the events that come out are the whole output for people, whatever the child does.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from operator import eq
from typing import Any

from engine.authoring.companion import Block, Companion
from engine.authoring.loading import load, name_of
from engine.execution import watchdog
from engine.execution.context import live_context
from engine.execution.events import STDERR, Chunk, Ending, Event, How, Launch, Output
from engine.execution.outcome import Invocation
from engine.execution.people_output import line_intake
from engine.execution.reducer import Reducer
from engine.execution.request import Options, Request
from engine.execution.runner import execute, invocation_of
from engine.isolation.channel import Channel
from engine.isolation.child import ChildLost
from engine.isolation.forking import ForkedChild
from engine.isolation.isolated_run import lost_result
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.result.fault import LoadFailed
from engine.result.result import Result
from engine.routing.launchers import tool_name
from engine.routing.router import Route

_LOOK_UP_EVERY = 0.02
# Seconds to load, or to take one read. The command waits meanwhile, and no hook's patience covers
# an import that hangs or a thousand calls that are each a little slow.
_LONGEST_WAIT = 8


class CannotHonour(Exception):
    """The companion cannot give a true answer for this command. The message says why."""

    def __init__(self, why: str, is_broken: bool = False) -> None:
        super().__init__(why)
        self.is_broken = is_broken  # and so would fail for any command


class RoutedCompanion:
    """Raises CannotHonour, having started nothing."""

    def __init__(self, route: Route, options: Options, deadline: float) -> None:
        self.name = name_of(route.companion)
        self.result: Result | None = None  # None if the run was stopped before it had one
        self._deadline = deadline
        job = partial(_reduce, route=route, options=options)
        self._child = ForkedChild(job, patience=watchdog.DEFAULT_PATIENCE)
        if (ready := self._next_message()) is None:
            raise self._refusal()
        self.request: Request = ready[0]
        self.launch: Launch = ready[1]

    def close(self) -> None:
        self._child.close()

    def output_events(
        self, events: Iterable[Event], on_output: Callable[[Block], None]
    ) -> Iterator[Event]:
        """Give the companion each event, and yield the output for people, in UTF-8.

        `on_output` is given the same, where that is not the raw output.
        """
        as_printed = line_intake(self.launch.options.encoding)
        for event in events:
            blocks = self._give(event)
            if not self.launch.changes_form:
                yield event
                continue
            if blocks is None:  # the child has gone, and the raw output is all that there is
                blocks = list(
                    as_printed.feed(event) if isinstance(event, Chunk) else as_printed.finish()
                )
            elif isinstance(event, Chunk) and event.stream == STDERR:
                # The child takes an unfinished line with it, and that may name the test that hangs.
                list(as_printed.feed(event))
            for block in blocks:
                on_output(block)
                yield Chunk(block.stream, block.data, event.at_ms)
            if isinstance(event, Ending):
                yield event

    def _give(self, event: Event) -> list[Block] | None:
        """The output for people that the event gave rise to. None if the child has gone."""
        if isinstance(event, Ending) and event.how is How.CANCELLED:
            self.close()  # the answer is due at once
            return None
        self._child.send(event)
        blocks: list[Block] | None = self._next_message(is_last=isinstance(event, Ending))
        if isinstance(event, Ending) and not watchdog.cancelled_by():
            try:
                self.result = self._child.result()
            except ChildLost as lost:
                self.result = lost_result(invocation_of(self.request, live_context()), lost, ())
        return blocks

    def _next_message(self, is_last: bool = False) -> Any:
        """None if the child ends first, or the run is stopped. The last has no deadline."""
        looks = 0  # counted, so that time spent suspended is not held against it
        while self._child.payloads or not self._child.last_frame:
            for message in self._child.arrived(_LOOK_UP_EVERY):
                return message
            looks += 1
            if watchdog.is_overdue(math.inf if is_last else self._deadline + 1):
                self.close()
            elif looks * _LOOK_UP_EVERY > _LONGEST_WAIT:
                cause = f"It held the command up for {_LONGEST_WAIT} s, so it was stopped."
                self._child.close(ChildLost(cause, timed_out=True))
        return None

    def _refusal(self) -> CannotHonour:
        try:
            error = self._child.result().error
        except (ChildLost, InvalidRequest, LoadFailed) as raised:
            is_broken = not isinstance(raised, InvalidRequest) and not watchdog.cancelled_by()
            return CannotHonour(str(raised), is_broken)
        is_broken = error["Code"] not in (codes.UNSUPPORTED, codes.INVALID_REQUEST)
        return CannotHonour(error["Message"], is_broken)


def _reduce(channel: Channel, route: Route, options: Options) -> Result:
    """The child's job. It sends the request and its launch, then one list for each event."""
    # What a companion prints would count against no budget. Its author sees it in a replay.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(nowhere, descriptor)
    cls = load(route.companion).cls
    if not issubclass(cls, Companion):
        raise InvalidRequest("It is a task or a transform, and reads no single command.")
    request = _request(cls, route, options)
    feed = _Feed(channel, request, route)
    context = live_context(feed.source)._replace(observer=feed, on_output=feed.for_people.append)
    # The deadline is the command's, and the parent's to keep.
    return execute(Request(cls, request.args, request.options._replace(timeout=math.inf)), context)


def _request(cls: type[Companion], route: Route, options: Options) -> Request:
    """The typed words, less those that the companion's own command says already."""
    if not isinstance(cls.command, list | tuple) or not cls.command:
        return Request(route.companion, (*route.program, *route.args), options)
    said = sum(takewhile(bool, map(eq, cls.command[1:], route.args)))
    return Request(route.companion, route.args[said:], options._replace(program=route.program))


def _runs_what_was_typed(companion: Companion, argv: tuple[str, ...], route: Route) -> bool:
    """Whether `argv` is the typed command, with no more than flags added."""
    typed, own = (*route.program, *route.args), list(map(os.fspath, companion.command))
    if name_of(type(companion)) == route.companion and own:  # a built-in may respell an argument
        keeps_arguments = True
    else:
        keeps_arguments = set(typed) <= set(argv) and argv.count(typed[0]) == typed.count(typed[0])
    return (
        keeps_arguments
        and argv[: len(route.program)] == route.program
        and (not own or tool_name(own[0]) in map(tool_name, route.program))
        and all(word in typed for word in takewhile(lambda word: word[:1] != "-", own[1:]))
    )


class _Feed:
    """In the child: a source whose events come from the parent."""

    def __init__(self, channel: Channel, request: Request, route: Route) -> None:
        self.for_people: list[Block] = []
        self._channel = channel
        self._request = request
        self._route = route
        self._changes_form = False

    def source(self, launch: Launch) -> Output:
        return Output(self._events(), launch.options.encoding)

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        if codes.ARGUMENT_IGNORED in reducer.remarks.notes:
            raise InvalidRequest("It would ignore an argument.")
        if not _runs_what_was_typed(reducer.companion, launch.argv, self._route):
            if launch.changes_form:
                raise InvalidRequest("It needs to run a command of its own.")
            launch = launch._replace(argv=(*self._route.program, *self._route.args))
        self._changes_form = launch.changes_form
        self._channel.send((self._request, launch))
        return reducer.take

    def end(self, result: Result) -> None:
        self._reply()

    def _events(self) -> Iterator[Event]:
        while isinstance(event := self._channel.receive(), Chunk):
            yield event
            self._reply()
        yield event

    def _reply(self) -> None:
        self._channel.send(self.for_people if self._changes_form else [])
        self.for_people.clear()
