"""The agents that have a hook, one a file. To add one, subclass Host and name its file here."""

import importlib

from workbench.agents.hosts.host import Host

HOST_NAMES = ("claude", "codex", "gemini")


def host_named(name: str) -> Host:
    """Only that host's module is imported."""
    host: Host = importlib.import_module(f"{__name__}.{name}").HOST
    return host
