"""Kept runs: the output of a run and its answer, stored so that what was cut can be had later."""
