import os
import shutil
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
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs(program): the test runs a program that may be missing"
    )


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if not shutil.which(program := marker.args[0]):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
