"""Finds the lines of any output that are most worth reading: above all, why a command failed."""
