"""All that differs by platform. Each file has the same public names, which `posix.py` describes."""

from engine.system.posix import *  # noqa: F403
