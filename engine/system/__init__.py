"""All that differs by platform. Each file has the same public names, which `posix.py` describes."""

import sys

if sys.platform == "win32":
    from engine.system.windows import *  # noqa: F403
else:
    from engine.system.posix import *  # noqa: F403
