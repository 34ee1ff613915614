import compileall
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), derandomize=False, max_examples=50_000
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# The tools installed beside this Python, such as ruff, are found without activating anything.
# .ci/run puts the JavaScript tools in the same prefix.
_TOOLS = [Path(sys.executable).parent, Path(sys.prefix, "node_modules", ".bin")]
os.environ["PATH"] = os.pathsep.join([*map(str, _TOOLS), os.environ["PATH"]])


def pytest_configure(config):
    # Under nohup or after `&`, each process that a test starts would ignore these too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.Signals:
        if number.name in ("SIGHUP", "SIGQUIT"):
            signal.signal(number, signal.SIG_DFL)
    # Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile all of it again.
    if not hasattr(config, "workerinput"):
        for package in ("engine", "workbench"):
            compileall.compile_dir(Path(__file__).parent.parent / package, quiet=2)
    config.addinivalue_line(
        "markers", "needs(program): the test runs a program that may be missing"
    )


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if not shutil.which(program := marker.args[0]):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture(autouse=True, scope="session")
def _private_state_for_wider_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _use_private_state(patch, tmp_path_factory.getbasetemp() / "session-state")
        yield


@pytest.fixture(autouse=True)
def _private_state(tmp_path_factory):
    """No test keeps a run or grants trust in the checkout or in the user's own state folder."""
    with pytest.MonkeyPatch.context() as patch:
        _use_private_state(patch, tmp_path_factory.getbasetemp() / f"state-{os.urandom(6).hex()}")
        yield


def _use_private_state(patch, folder):
    patch.setenv("WORKBENCH_HOME", str(folder / "home"))
    patch.setenv("XDG_STATE_HOME", str(folder / "state"))
    patch.delenv("WORKBENCH_TRUST", raising=False)
