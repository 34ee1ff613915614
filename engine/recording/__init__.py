"""The raw output of a run, kept so that it can be replayed without the native command."""
