"""Which files an author's code came from, so that the app knows what to watch."""

import os
import sys
import sysconfig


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
