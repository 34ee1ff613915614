"""Runs an author's code in a child process, so that nothing it does can cost the caller its answer.

The child's own watchdog stops a hook that loops in Python. The child's parent, its supervisor, runs
no author's code, and deals with a hook that hangs in C, swallows every exception, calls `os._exit`
or crashes the interpreter.

    fork:   caller, which is the supervisor ⇄ child      quick; only for a process that is ours
    spawn:  caller ⇄ supervisor ⇄ child                  for any program, thread or event loop
"""
