"""Names for what the app writes. A name is never more than a path below its folder."""

import re
from itertools import count
from pathlib import Path, PurePosixPath

from engine.authoring.loading import name_of
from engine.fixtures.fixture import DEFAULT_FOLDER
from engine.recording.recording import RecordedRun
from engine.recording.redact import redacted
from engine.redaction.spans import REDACTED
from engine.result.errors import InvalidRequest
from engine.system import relative_path
from workbench.session.session import Session

_SLUG_LENGTH = 32


def suggested_name(session: Session) -> str:
    """A name under fixtures/ that is not taken."""
    companion, case = _names(session)
    candidates = (f"{companion}/{case}{f'-{n}' * (n > 1)}" for n in count(1))
    return next(name for name in candidates if not Path(DEFAULT_FOLDER, name).exists())


def report_stem(session: Session) -> Path:
    """A path in the working directory at which neither report exists."""
    candidates = ("-".join([*_names(session), "report"]) + f"-{n}" * (n > 1) for n in count(1))
    return Path(
        next(s for s in candidates if not any(Path(s + e).exists() for e in (".html", ".md")))
    )


def fixture_path(name: str) -> Path:
    parts = PurePosixPath(name.strip().removeprefix(f"{DEFAULT_FOLDER}/")).parts
    if not parts:
        raise InvalidRequest("Give the fixture a name.")
    if parts[0].startswith("/") or ".." in parts:
        raise InvalidRequest(f"A name cannot lead out of {DEFAULT_FOLDER}/. Remove the / or the ..")
    if any(part.startswith(".") or not part.isprintable() for part in parts):
        raise InvalidRequest(
            "A name must be printable, and check skips one that starts with a dot."
        )
    return Path(DEFAULT_FOLDER, *parts)


def folder_and_name(fixture: Path) -> tuple[Path, str]:
    """An existing fixture's name under fixtures/, or else in the folder where it is."""
    path = Path(relative_path(fixture))
    if Path(DEFAULT_FOLDER) in path.parents:
        return Path(DEFAULT_FOLDER), str(path.relative_to(DEFAULT_FOLDER))
    real = fixture.resolve()
    return Path(relative_path(real.parent)), real.name


def _names(session: Session) -> tuple[str, str]:
    secrets = session.recording.handle.secrets if session.recording.handle else frozenset()
    request = redacted(RecordedRun(session.request, [], secrets)).run.request
    if session.fixture and not session.has_run:
        words = [session.fixture.path.resolve().name]
    else:
        params = [f"{name} {value}" for name, value in request.options.params.items()]
        words = [*(word.rpartition("/")[2] for word in request.args[:4]), *params]
    case = _slug(" ".join(words).replace(REDACTED, "")) or "default"
    alterations = [_slug(label.partition(" ")[0]) for label in session.recording.alterations]
    return _slug(name_of(session.companion)) or "companion", "-".join([case, *alterations])


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))[:_SLUG_LENGTH].strip("-")
