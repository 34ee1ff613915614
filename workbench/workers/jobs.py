"""Short jobs that need an author's code, and so a worker."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.envelope.pin import Pin
from engine.execution.events import Launch
from engine.execution.request import Request
from engine.fixtures.check import check_fixture
from engine.fixtures.editing import add_pins
from engine.fixtures.fixture import Fixture
from engine.fixtures.live import RecordingStopped, Rerecording, recorded_live
from engine.fixtures.origin import Origin
from engine.fixtures.saving import rehearse_save, save_fixture
from engine.fixtures.storage import replace_file
from engine.isolation.channel import Channel
from engine.recording.frames import Spool
from engine.recording.recording import RecordedRun
from engine.result.errors import FixtureError
from workbench.wording import counted
from workbench.workers.messages import RecordingHandle
from workbench.workers.sources import author_files


class Draft(NamedTuple):
    sizes: dict[str, int]
    redaction: str | None


class Altered(NamedTuple):
    request: Request
    label: str


class SaveTarget(NamedTuple):
    path: Path
    pins: Sequence[Pin]
    note: str | None
    origin: Origin | None


def rehearse(_: Channel, handle: RecordingHandle, target: SaveTarget) -> Draft:
    saved = rehearse_save(handle.run(), *target)
    return Draft(saved.sizes, saved.redaction)


def save(_: Channel, handle: RecordingHandle, target: SaveTarget, force: bool) -> Draft:
    path, pins, note, origin = target
    saved = save_fixture(handle.run(), path, pins, force, note, origin)
    return Draft(saved.sizes, saved.redaction)


def pin(_: Channel, path: Path, new: Pin) -> bool:
    return bool(add_pins(path, [new]))


def rerecord(channel: Channel, fixture: Fixture, request: Request) -> Draft | None:
    """Sends a Check of the new run, and saves that run once any message comes back."""
    with suppress(RecordingStopped), recorded_live(request) as run:
        again = Rerecording(fixture, run)
        channel.send(again.compare())
        channel.receive()
        saved = again.save()
        return Draft(saved.sizes, saved.redaction)
    return None


def inject(_: Channel, handle: RecordingHandle, name: str, spool: int) -> Altered:
    from engine.audit.injection import INJECTIONS

    return Altered(_copy(INJECTIONS[name].apply(handle.run()), spool), name)


def shrink(_: Channel, handle: RecordingHandle, spool: int) -> Altered:
    from engine.fixtures.shrink import shrink

    shrunk = shrink(handle.run())
    label = f"shrunk from {counted(shrunk.records_before, 'record')}"
    return Altered(_copy(shrunk.run, spool), label)


def export(_: Channel, handle: RecordingHandle, pin: Pin, title: str, stem: Path) -> list[Path]:
    from workbench.reports.html import html_report
    from workbench.reports.markdown import markdown_report
    from workbench.reports.reported_run import ReportedRun

    reported = ReportedRun.replaying(handle.run(), title)
    written = []
    for suffix, report in ((".html", html_report), (".md", markdown_report)):
        written.append(stem.with_name(stem.name + suffix))
        replace_file(written[-1], report(reported, pin).encode())
    return written


def check(channel: Channel, paths: Sequence[Path]) -> frozenset[str]:
    """Sends each Check as it is made, and returns the files to watch."""
    for path in paths:
        channel.send(check_fixture(path))
    return author_files()


def _copy(run: RecordedRun, descriptor: int) -> Request:
    spool = Spool(descriptor)
    for recording in run.recordings:
        launch = Launch(recording.step, recording.args, (), {}, run.request.options, 0)
        spool.begin(launch, recording.encoding)
        if not all(map(spool.append, recording.events)):
            raise FixtureError("The altered recording would be over the recording limit.")
    return run.request
