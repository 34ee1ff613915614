"""The `workbench` command. This module imports next to nothing, so that `main` starts at once."""

import gc
import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"]:
        return 0  # settings that 0.2.0 wrote still call it, and an agent takes 2 for a refusal
    # What is imported lives to the end, so collecting it, now or at exit, would be time wasted.
    gc.disable()
    from engine import system

    # Importing is most of a short run. A signal in that time waits, instead of costing the
    # envelope or printing a traceback.
    release_signals = system.hold_signals().close
    from workbench.cli.dispatch import serve

    gc.freeze()
    gc.enable()
    system.prepare_process()
    return system.as_exit_status(serve(words, release_signals))
