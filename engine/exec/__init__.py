"""`workbench exec`: any command, run as its caller would run it, and the best short answer to it.

    command ──events──▶ kept run ──▶ routed companion, in a child ──the output──▶ log, and the whole

This process runs the command, keeps the run and runs `log`, and holds only the engine's own code.
So whatever a routed companion does, the command's exit status and `log`'s lines are not lost.
"""
