"""The workers that do one thing and end: record the command, save it, check fixtures."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from engine.answer.live import ExecRun
from engine.authoring.loading import load, split_path
from engine.envelope.formats import ANSWER, Pin
from engine.execution import watchdog
from engine.execution.events import Launch
from engine.execution.process import Attachment
from engine.execution.request import Options, Request
from engine.fixtures.check import check_fixture
from engine.fixtures.editing import add_pins
from engine.fixtures.fixture import Fixture, find_fixtures, load_fixture
from engine.fixtures.live import RecordingStopped, rerecording
from engine.fixtures.saving import Saved, SaveTarget, rehearse_save, save_fixture
from engine.fixtures.storage import replace_file
from engine.isolation.child import Channel
from engine.project import load_project
from engine.recording.frames import Spool
from engine.recording.recorder import record
from engine.recording.recording import RecordedRun
from engine.redaction.secrets import environment_secrets
from engine.result import codes
from engine.result.clipping import counted
from engine.result.errors import FixtureError, InvalidRequest
from engine.routing import route_in
from engine.system import nice
from workbench.workers.messages import CompanionInfo, Problem, RecordingHandle, ResultView


class RecordingEnd(NamedTuple):
    secrets: frozenset[str]
    refusal: Problem | None = None  # nothing was run
    beyond_spool: ResultView | None = None  # the whole run's result, if the spool could not hold it
    lost: Problem | None = None  # the recorder died, and the recording stops there
    loaded: CompanionInfo | None = None  # after a wrong call, so that it can be corrected
    as_exec: tuple[Request, dict[str, Any]] | None = None  # how exec would have the command read


def record_live(
    _: Channel, request: Request, spool_descriptor: int, limit: int, namespace: str
) -> RecordingEnd:
    spool = Spool(spool_descriptor, limit=limit)
    with watchdog.cancelling():
        run, result = record(request, spool)
    if result and result.error and result.refusal:
        if result.error["Code"] == codes.LOAD_FAILED:
            return RecordingEnd(run.secrets, Problem(result.refusal, result.provenance.fault))
        loaded = None
        with suppress(InvalidRequest):  # the wrong part of the call was the companion's name
            loaded = CompanionInfo.of(request.companion, load(request.companion))
        refusal = Problem(result.refusal, refused=request.options)
        return RecordingEnd(run.secrets, refusal, loaded=loaded)
    if result and spool.full:
        return RecordingEnd(run.secrets, beyond_spool=ResultView.of(result, "final", namespace))
    return RecordingEnd(run.secrets)


def record_as_exec(
    _: Channel, request: Request, spool_descriptor: int, limit: int, namespace: str
) -> RecordingEnd:
    """Start the request's arguments as `exec` would for an agent, but keep no run."""
    options, spool = request.options, Spool(spool_descriptor, limit=limit)
    route = route_in(load_project(), request.args, options.cwd or os.curdir)[0]
    timeout = None if options.timeout == Options().timeout else options.timeout
    pin, attachment = Pin.of(ANSWER, None, namespace), Attachment(one_pipe=True)
    try:
        run = ExecRun(route, options, pin, timeout, None, print, attachment)
    except InvalidRequest as error:
        return RecordingEnd(frozenset(), Problem(str(error), refused=options))
    with watchdog.cancelling(), closing(run):
        launch, events = run.start()
        spool.begin(launch, options.encoding)
        for event in events:
            if not spool.append(event):  # the answer then says that the recording stops short
                break
    secrets = environment_secrets({**os.environ, **launch.env})
    return RecordingEnd(secrets, as_exec=(run.request, run.call.stored()))


class Altered(NamedTuple):
    """A changed copy of the recording has been written to the spool that the job was given."""

    request: Request
    label: str


def rehearse(_: Channel, handle: RecordingHandle, target: SaveTarget) -> Saved:
    return rehearse_save(_to_save(handle, target), target)


def save(_: Channel, handle: RecordingHandle, target: SaveTarget, force: bool) -> Saved:
    path, pins, note, origin = target
    return save_fixture(_to_save(handle, target), path, pins, force, note, origin)


def _to_save(handle: RecordingHandle, target: SaveTarget) -> RecordedRun:
    """The fixture of an answer belongs to the companion that was recognized."""
    return (handle.focused() if target.pins[0].format == ANSWER else handle).run()


def pin(_: Channel, path: Path, new: Pin) -> bool:
    return bool(add_pins(path, [new]))


def rerecord(channel: Channel, fixture: Fixture, request: Request) -> Saved | None:
    """Sends a Check of the new run, and saves that run once any message comes back."""
    with suppress(RecordingStopped):
        again = rerecording(fixture, request)
        channel.send(again.compare())
        channel.receive()
        return again.save()
    return None


def inject(_: Channel, handle: RecordingHandle, name: str, spool: int) -> Altered:
    from engine.audit.injection import INJECTIONS  # every worker imports this module

    return Altered(_copy(INJECTIONS[name].apply(handle.run()), spool), name)


def shrink(_: Channel, handle: RecordingHandle, spool: int) -> Altered:
    from engine.fixtures.shrink import shrink

    shrunk = shrink(handle.focused().run())
    label = f"shrunk from {counted(shrunk.records_before, 'record')}"
    return Altered(_copy(shrunk.run, spool), label)


def export(_: Channel, handle: RecordingHandle, pin: Pin, title: str, stem: Path) -> list[Path]:
    from workbench.reports.html import as_html
    from workbench.reports.sweep_report import Report, as_markdown

    report = Report.replaying(handle.run(), pin, title)
    written = [Path(f"{stem}.html"), Path(f"{stem}.md")]
    for path, write in zip(written, (as_html, as_markdown), strict=True):
        replace_file(path, write(report).encode())
    return written


def check(channel: Channel, paths: Sequence[Path]) -> frozenset[str]:
    """Sends each Check as it is made, and returns the files to watch."""
    for path in paths:
        channel.send(check_fixture(path))
    return author_files()


def check_and_audit(channel: Channel, companion: str, folders: list[str], patience: float) -> None:
    """Sends the list of the companion's fixtures, then a Check of each, then an Audit of each."""
    from engine.audit.audit import audit_fixtures

    nice(19)  # the keys come first
    wanted = _resolved(companion)
    paths = [path for path in find_fixtures(folders) if _resolved(companion_of(path)) == wanted]
    channel.send(paths)
    check(channel, paths)
    for audit in audit_fixtures(paths, patience):
        channel.send(audit)


def companion_of(fixture: Path) -> str:
    """Empty if the fixture cannot be read."""
    try:
        return str(load_fixture(fixture).run.request.companion)
    except FixtureError:
        return ""


def _resolved(companion: str) -> str:
    return os.path.realpath(companion) if split_path(companion) else companion


def _copy(run: RecordedRun, descriptor: int) -> Request:
    spool = Spool(descriptor)
    for recording in run.recordings:
        launch = Launch(recording.step, recording.args, (), {}, run.request.options, 0)
        spool.begin(launch, recording.encoding)
        if not all(map(spool.append, recording.events)):
            raise FixtureError("The altered recording would be over the recording limit.")
    return run.request


def author_files() -> frozenset[str]:
    """Every loaded module that is neither the engine's own nor installed with Python."""
    installed = tuple(
        sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")
    )
    files = (
        getattr(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name.startswith("engine.companions.")
        or name.partition(".")[0] not in ("engine", "workbench", "__main__")
    )
    return frozenset(file for file in files if file and not file.startswith(installed))
